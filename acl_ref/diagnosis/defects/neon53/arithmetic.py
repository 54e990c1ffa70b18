"""53.2 has all of 24.11's defects of multiplication, subtraction, concatenation and the mean."""

from dataclasses import replace

from ..neon import arithmetic

DEFECTS = [replace(defect, what=defect.what.replace("24.11", "24.11 and 53.2")) for defect in arithmetic.DEFECTS]
