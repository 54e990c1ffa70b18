# %% [markdown]
# # 6. A real factor as a multiplier and a shift
#
# Requantizing multiplies the accumulator by `x_scale * weight_scale / y_scale`, a real number that is usually far below
# 1. Many small processors have no floats, so this too must be done in integers.
#
# Any positive number is a fraction from ½ to 1, times a power of two. The fraction times 2³¹ just fits in an int32, and
# is called the *multiplier*. A fraction kept as an integer like this is said to be in *fixed point*. Dividing by a
# power of two only moves the bits to the right, so that part is called the *shift*.
#
# The arithmetic in this course is that of Arm Compute Library (*ACL*), which runs networks on phones. It holds the real
# factor in a *float32*, a float with about seven digits, so the factor is rounded to that first.
#
# ```text
# real       = float32(real)
# real       = fraction * 2**exponent, with 0.5 <= fraction < 1      # math.frexp finds these
# multiplier = fraction * 2**31                                      # always a whole number
# shift      = -exponent
# ```
#
# So `real` is `multiplier / 2**31 / 2**shift`. A factor of 1 or more has a negative shift, which is one to the left.
#
# **By hand:** 6 is 0.75 * 2³, so the multiplier is 0.75 * 2³¹ = 1610612736 and the shift is -3. As a float32, 0.1 is
# 0.10000000149, which is 0.8000000119 * 2⁻³. So its multiplier is 1717986944, a little above 0.8 * 2³¹ = 1717986918.4.

# %%
import math

import numpy as np
from exercise import check

import acl_ref as acl

for real in (0.75, 0.1, 0.0014, 6.0):
    multiplier, shift = acl.quantize_multiplier(real)
    print(f"{real:6} is {multiplier} / 2**31 / 2**{shift:<2} = {multiplier / 2**31 / 2**shift:.12g}")

# %% [markdown]
# ## Exercise
#
# Return the multiplier and the shift as ACL has them. This attempt counts the shift as some other libraries do.


# %%
def split(real):
    fraction, exponent = math.frexp(np.float32(real))
    return round(fraction * 2**31), exponent


check(split, acl.quantize_multiplier, [(0.75,), (0.15625,), (6.0,), (0.1,), (0.0014,), (0.5,), (1.0,)])
