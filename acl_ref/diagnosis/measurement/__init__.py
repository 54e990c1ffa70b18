"""Working back from a wrong output to the numbers that gave it, for faults that have no known cause."""
