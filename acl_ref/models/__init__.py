"""Whole quantized models, replayed on the public operators."""
