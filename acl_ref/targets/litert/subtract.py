"""SUB, which is ADD with the rescaled b subtracted.

It has ADD's limit on the output scale. LiteRT does run a SUB beyond that, but shifts by a negative count, which C does
not define.
"""

from functools import partial

from . import add

rows = partial(add.rows, sign=-1)
