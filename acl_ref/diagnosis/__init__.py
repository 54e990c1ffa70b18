"""Judging another back end's output, and finding why it differs from the reference."""
