# %% [markdown]
# # 12. Padding, deconvolution and the zero point
#
# A *convolution* slides a window over an image. Each output is the sum of the window's values times a small grid of
# weights, so it is computed as in lessons 4 and 5. Where the window hangs over the image's edge, the missing pixels
# count as zeros. They are called *padding*.
#
# Those are *real* zeros, so the padding must hold the zero point, and not the byte 0. This is among the commonest
# mistakes in quantized kernels, and it shows as errors along the image's border.
#
# **By hand**, for the image 101, 102, 103, 104 with the zero point 100, the weights 1 to 9, and all scales 1: the first
# window has the image in its lower right corner. Its sum is 1 * 5 + 2 * 6 + 3 * 8 + 4 * 9 = 77, which is stored as 177.

# %%
import numpy as np
from exercise import check

import acl_ref as acl

x = acl.QTensor(np.reshape([101, 102, 103, 104], (1, 2, 2, 1)), acl.Quant("QASYMM8", 1, 100))
weights = acl.QTensor(np.arange(1, 10).reshape(1, 3, 3, 1), acl.Quant("QASYMM8", 1))
print(acl.explain(acl.conv2d, x, weights, padding=1))

# %% [markdown]
# The table is the output stage of lesson 8. Its factor here is 1, which is a shift to the left, `vshl`, and then the
# fraction ½.
#
# A *deconvolution* makes an image larger. It spreads the pixels out until they are `stride` apart, fills the gaps with
# zeros, and convolves the result with the weights flipped both ways. Those zeros are real zeros too. Fill the gaps with
# the byte 0, and the whole output gets a grid of errors.
#
# ```text
# spread = [zero_point] * ((len(x) - 1) * stride + 1)      # along each axis
# spread[i * stride] = x[i]
# ```
#
# **By hand**, with the stride 2: the first row is spread to 101, 100, 102. For the output at row 1 and column 2, it
# meets the flipped weights 6, 5, 4, and all else in the window is a real zero. The sum is 1 * 6 + 0 * 5 + 2 * 4 = 14.

# %%
print(acl.explain(acl.deconv2d, x, weights, stride=2, at=(0, 1, 2, 0)))

# %% [markdown]
# ## Exercise
#
# Spread a list of stored values `stride` apart.


# %%
def spread(values, stride, zero_point):
    row = [0] * ((len(values) - 1) * stride + 1)
    row[::stride] = values
    return row


def reference(values, stride, zero_point):
    row = acl.QTensor(np.reshape(values, (1, 1, -1, 1)), acl.Quant("QASYMM8", 1, zero_point))
    return acl.upsample2d(row, stride).data.ravel()


check(spread, reference, [([7, 8], 2, 0), ([101, 102], 2, 100), ([1, 0, 3], 3, 255)])
