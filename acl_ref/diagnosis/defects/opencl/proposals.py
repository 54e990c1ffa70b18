"""Defects of generate_proposals. Its suppression runs on the CPU, so they are Neon's."""

from ..neon.proposals import DEFECTS

__all__ = ["DEFECTS"]
