"""The targets whose runtimes read `.tflite` files."""

TFLITE_TARGETS = ("litert", "tflite-micro")
DEFAULT_TFLITE_TARGET = "litert"  # it takes more of the format than TFLite Micro
