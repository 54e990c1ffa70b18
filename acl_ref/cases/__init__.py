"""Generating calls that reach the edges of an operator's arithmetic."""
