# %% [markdown]
# # 11. Pooling, and when to round
#
# In a network for images, each pixel has several channels, as a photograph has red, green and blue. *Average pooling*
# shrinks an image: it replaces each small *window* of pixels by their average, channel by channel.
#
# An average is rarely a whole number. It may also have to be requantized, if the output has its own scale and zero
# point. A kernel can round the average and then requantize it, or do both at once. Rounding first costs more when the
# output's steps are finer.
#
# ACL has several kernels, and the *layout*, the order of the tensor's axes, decides which one runs. With N for the
# image, H and W for its height and width, and C for the channel, NHWC keeps a pixel's channels together, and NCHW keeps
# each channel's image together. The NCHW kernel for 2x2 windows rounds first, and it *truncates*: it drops the
# fraction.
#
# ```text
# requantize(v) = (v - in_zero) * in_scale / out_scale + out_zero
# NHWC:           the nearest integer to requantize(sum / 4)
# NCHW, 2x2:      the nearest integer to requantize(truncate(sum / 4))
# ```
#
# **By hand**, for the window 1, 2, 2, 2 at scale 0.5 and zero point 1: the average is 1.75, which NHWC rounds to 2 and
# NCHW truncates to 1. For an output at scale 0.2 and zero point 10, NHWC has (1.75 - 1) * 2.5 + 10 = 11.875, so 12.
# NCHW has (1 - 1) * 2.5 + 10 = 10, which is nearly two steps off.

# %%
import numpy as np
from exercise import check

import acl_ref as acl

source, finer = acl.Quant("QASYMM8_SIGNED", 0.5, 1), acl.Quant("QASYMM8_SIGNED", 0.2, 10)


def average(window, layout, quant):
    image = acl.QTensor(np.reshape(window, (1, 1, 2, 2) if layout == "NCHW" else (1, 2, 2, 1)), source)
    return acl.pool2d(image, "avg", 2, layout=layout, quant=quant).data.item()


for layout in ("NHWC", "NCHW"):
    print(f"{layout}: {average([1, 2, 2, 2], layout, source)}, or requantized {average([1, 2, 2, 2], layout, finer)}")

# %% [markdown]
# ## Exercise
#
# Do what the NCHW kernel does to four int8 values, when the output has the input's scale and zero point.


# %%
def nchw_average(window):
    return round(sum(window) / 4)


windows = [[first, *[rest] * 3] for rest in (2, 120, -2, -120) for first in range(rest - 4, rest + 5)]
check(nchw_average, lambda window: average(window, "NCHW", source), [(window,) for window in windows])
