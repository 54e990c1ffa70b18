"""Real runtimes to compare with, LiteRT and TFLite Micro, and the `.tflite` files that they run."""
