"""Arm Compute Library 24.11 on OpenCL."""

from ..target import Target, defects_by_file, rows_by_file

TARGET = Target(
    "opencl",
    "Arm Compute Library 24.11 on OpenCL",
    rows_by_file(__name__),
    defects_by_file(__name__),
    exact_division=False,
)
