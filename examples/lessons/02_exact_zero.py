# %% [markdown]
# # 2. From a range to a scale, with zero exact
#
# Suppose that a tensor's values lie between `low` and `high`. The 256 values of a byte have 255 steps between them, so
# the scale should be `(high - low) / 255`. If the byte 0 then stood for exactly `low`, real 0 would usually fall
# between two bytes.
#
# That matters. Most rounding errors cancel in a sum, because they differ. But networks are full of exact zeros: for
# example, the common function *ReLU*, `max(x, 0)`, turns every negative number into one. Those zeros would all get the
# *same* error, which adds up. So the zero point is rounded to an integer, which moves the range a little.
#
# The zero point is itself a byte, so the range must contain 0. One that does not is first widened until it does.
#
# ```text
# low, high  = min(low, 0), max(high, 0)
# scale      = (high - low) / 255
# zero_point = round_even(-low / scale)        # for int8, subtract 128
# ```
#
# **By hand**, for the range -1 to 3.3: the scale is 4.3 / 255 = 0.016863, and real 0 falls at 1 / 0.016863 = 59.302.
# Without the rounding, each zero would be stored as 59 and read back as -0.302 * 0.016863 = -0.0051.

# %%
import numpy as np
from exercise import check

import acl_ref as acl

low, high = -1.0, 3.3
zeros = np.zeros(1000)

scale = (high - low) / 255
read_back = low + scale * np.round((zeros - low) / scale)
print(f"if the byte 0 stands for exactly {low}, 1000 zeros add up to {read_back.sum():.2f}")

quant = acl.Quant.from_range(low, high, "QASYMM8")
read_back = acl.dequantize(acl.quantize(zeros, quant))
print(f"with the zero point {quant.offset}, they add up to {read_back.sum():.2f}")

# %% [markdown]
# ## Exercise
#
# Return the scale and the zero point for uint8. This attempt fails for ranges that do not contain 0.


# %%
def choose(low, high):
    scale = (high - low) / 255
    return scale, round(-low / scale)


def reference(low, high):
    quant = acl.Quant.from_range(low, high, "QASYMM8")
    return quant.scale, quant.offset


check(choose, reference, [(-55.0, 200.0), (-1.0, 3.3), (-2.0, 5.0), (10.0, 510.0), (-127.5, -3.0)])
