"""The older TFLite runtimes that judge the targets litert-2.3 and tflite-micro-2026.09."""
