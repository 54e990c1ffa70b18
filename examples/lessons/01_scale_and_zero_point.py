# %% [markdown]
# # 1. Scale and zero point
#
# A neural network is trained with 32-bit floats. To *quantize* it is to store each of those numbers in one byte. That
# takes a quarter of the memory, and a processor can work on four times as many bytes as floats at once.
#
# A byte has only 256 values: 0 to 255 if it is unsigned (*uint8*), or -128 to 127 if it is signed (*int8*). Two numbers
# say which real number each value stands for:
#
# - The *scale* is the distance between neighbouring values. We call that distance one *step*.
# - The *zero point* is the value that stands for the real number 0.
#
# ```text
# real  = scale * (value - zero_point)
# value = clamp(round_even(real / scale) + zero_point, 0, 255)
# ```
#
# `round_even` gives the nearest integer. At a *tie*, a number half way between two integers, it takes the even one, as
# Python's `round` does. `clamp(x, low, high)` is `min(max(x, low), high)`. A real that is out of range is said to
# *saturate*: it gets the nearest value that there is.
#
# **By hand**, with the scale 0.25 and the zero point 10: 1.125 / 0.25 is 4.5, a tie, which goes to 4. Adding 10 stores
# it as 14, which reads back as 0.25 * (14 - 10) = 1. For 70, the sum 280 + 10 saturates to 255.
#
# In acl_ref, a `Quant` holds the type, the scale and the zero point, which it calls `offset`. The type QASYMM8 is uint8
# with a zero point, and QASYMM8_SIGNED is int8 with one. `quantize` returns a *tensor*, which is an array of any shape,
# with the stored values in `.data`. `dequantize` reads them back.

# %%
from exercise import check

import acl_ref as acl

quant = acl.Quant("QASYMM8", scale=0.25, offset=10)
reals = [-3.0, -2.5, 0.0, 0.3, 1.125, 61.25, 70.0]
stored = acl.quantize(reals, quant)
for real, value, back in zip(reals, stored.data, acl.dequantize(stored), strict=True):
    print(f"{real:7} is stored as {value:3} and read back as {back}")

# %% [markdown]
# Plotted, the stored values are a staircase. The error is at most half a step, except where a real saturates.

# %% tags=["active-ipynb"]
# from acl_ref.teaching import plots
#
# plots.staircase(quant)

# %% [markdown]
# ## Exercise
#
# Each lesson ends with a function that has one mistake in it, and a check that shows an input on which it fails. Mend
# the function and run it again, until the check says "solved". Make this one right for every real.


# %%
def quantize(real, scale, zero_point):
    return round(real / scale) + zero_point


check(
    quantize,
    lambda real, scale, zero_point: acl.quantize(real, acl.Quant("QASYMM8", scale, zero_point)).data,
    [(n / 16, 0.25, zero_point) for zero_point in (10, 11) for n in [*range(0, 1200, 7), *range(-60, 0)]],
)
