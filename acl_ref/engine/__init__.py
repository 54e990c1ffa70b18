"""The loop that runs a kernel over a tensor, and all that exists for speed. None of it decides a quantized result.

Start with job.py and loop.py. workspace.py and replay.py say how the same code is also recorded, for models and for
repeated calls, and shortcuts.py what may stand in for a kernel's instructions. Most other files load the operands
of one kind of operator.
"""
