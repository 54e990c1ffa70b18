"""LiteRT's reference kernels."""

from ..target import Target, rows_by_file

TARGET = Target("litert", "LiteRT's reference kernels", rows_by_file(__name__))
