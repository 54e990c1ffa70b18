"""TFLite Micro's reference kernels."""

from ..target import Target, rows_by_file

TARGET = Target("tflite-micro", "TFLite Micro's reference kernels", rows_by_file(__name__))
