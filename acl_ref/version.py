"""The package's version, which the build and the case files read from here."""

__version__ = "0.3.0"
