"""Arithmetic only, a file per operator family. Arguments arrive validated."""
