"""Arm Compute Library 24.11 on 32-bit Neon."""

from ..target import Target, rows_by_file

TARGET = Target("armv7", "Arm Compute Library 24.11 on 32-bit Neon", rows_by_file(__name__))
