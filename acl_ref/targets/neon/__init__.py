"""Arm Compute Library 24.11 on AArch64 Neon."""

from ..target import Target, defects_by_file, rows_by_file

TARGET = Target("neon", "Arm Compute Library 24.11 on AArch64 Neon", rows_by_file(__name__), defects_by_file(__name__))
