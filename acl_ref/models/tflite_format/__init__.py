"""Reading a `.tflite` file into a model. Nothing outside this folder knows the format."""
