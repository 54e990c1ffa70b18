"""Arm Compute Library 53.2 on AArch64 Neon."""

from ..target import Target, rows_by_file

TARGET = Target("neon-53", "Arm Compute Library 53.2 on AArch64 Neon", rows_by_file(__name__))
