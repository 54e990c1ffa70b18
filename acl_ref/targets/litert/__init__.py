"""LiteRT's reference kernels, which its op resolver BUILTIN_REF selects. They are scalar C++, with no lanes."""

from ..target import Target, defects_by_file, rows_by_file
from .in_models import as_in_model

TARGET = Target("litert", "LiteRT's reference kernels", rows_by_file(__name__), defects_by_file(__name__), as_in_model)
