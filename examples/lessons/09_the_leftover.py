# %% [markdown]
# # 9. The vector loop and the leftover
#
# A kernel's *main loop*, or vector loop, takes sixteen elements at a time. Unless the tensor's size is a multiple of
# 16, a few elements remain. This *leftover* goes through a second loop, of *scalar* code: ordinary C, one element at a
# time.
#
# The two loops are written separately, and need not round alike. In ACL's `quantize`, the lanes multiply by `1 /
# scale`, which is quicker than dividing, while the leftover loop divides. Each of those operations rounds to a float32.
#
# ```text
# in a lane:        round_even(x * (1 / scale)) + zero_point
# in the leftover:  round_even(x / scale) + zero_point
# ```
#
# So one input can have two answers, depending on where it stands.
#
# **By hand**, for -5 with the scale 0.039215686 and the zero point 23: in float32, 1 / scale is exactly 25.5, and -5 *
# 25.5 = -127.5 is a tie, so the lanes give -128 + 23 = -105. But -5 / scale is -127.49999, so the leftover loop gives
# -127 + 23 = -104. In the traces, `vcvtn` is Neon's `round_even`, and the last line adds the zero point and saturates.

# %%
import numpy as np
from exercise import check

import acl_ref as acl

x, quant = np.full(17, -5.0), acl.Quant("QASYMM8_SIGNED", 0.039215686, 23)
print(acl.quantize(x, quant).data, end="\n\n")
print(acl.explain(acl.quantize, x, quant, at=15), end="\n\n")
print(acl.explain(acl.quantize, x, quant, at=16))

# %% tags=["active-ipynb"]
# acl.explain(acl.quantize, x, quant, at=16).registers()

# %% [markdown]
# Many kernels have a leftover at the end of every row. This one treats the whole tensor as one long row, whatever its
# shape, so only the very end is left over. Of 2 rows and 10 columns, that is 20 % 16 = 4 elements.
#
# ## Exercise
#
# How many elements of a tensor does `quantize` give to its leftover loop?


# %%
def leftover_elements(rows, columns):
    return rows * (columns % 16)


check(
    leftover_elements,
    lambda rows, columns: np.sum(acl.quantize(np.full((rows, columns), -5.0), quant).data == -104),
    [(1, 17), (3, 6), (16, 1), (5, 31), (2, 5)],
)
