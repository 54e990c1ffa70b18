"""Checking other back ends: calls, edge cases, diagnosis and case files. Built on the public operators."""
