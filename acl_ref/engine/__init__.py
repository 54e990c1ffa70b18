"""The 16-lane loop, and all that exists for speed. Nothing here decides a quantized result."""
