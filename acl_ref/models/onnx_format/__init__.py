"""Reading ONNX files. Nothing else in `models` knows that format. Needs the `onnx` extra."""
