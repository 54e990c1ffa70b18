# %% [markdown]
# # 3. Calibration, and a scale for each channel
#
# Where does the range come from? To *calibrate* is to choose it by looking at typical data. To compare two choices we
# need a measure of what quantizing lost. The usual one is the *signal-to-quantization-noise ratio*, in decibels:
#
# ```text
# SQNR = 10 * log10(sum(real**2) / sum((real - read_back)**2))
# ```
#
# Higher is better. Halving the step halves the errors and adds 6 dB, so 6 dB is worth one bit. At 40 dB, the errors are
# about a hundredth of the size of the values.
#
# ## Choosing the range
#
# A wide range has coarse steps, and a narrow one saturates. `calibrate` has three ways to choose:
#
# - "minmax" covers every value. A single *outlier*, a value far from the rest, makes the steps coarse for all.
# - "percentile" lets the 0.01% of the values that lie furthest out saturate.
# - "mse" searches for the range with the least mean squared error, and so with the best SQNR on this data.
#
# Below, 100,000 values mostly lie between -3 and 3, and one is 40.

# %%
import numpy as np
from exercise import check

import acl_ref as acl

random = np.random.RandomState(0)
ordinary = random.normal(size=100_000)
data = np.append(ordinary, 40)
for method in ("minmax", "percentile", "mse"):
    quant = acl.calibrate(data, "QASYMM8_SIGNED", method=method)
    on_all, on_ordinary = (acl.sqnr(values, acl.quantize(values, quant)) for values in (data, ordinary))
    print(f"{method:10}  scale {quant.scale:.4f}  SQNR {on_all:.1f} dB, or {on_ordinary:.1f} dB without the outlier")

# %% [markdown]
# "percentile" serves the ordinary values much better, but pays with one very large error. Which choice is right depends
# on whether the outlier matters to the network, so in practice one tries them and measures its accuracy.
#
# ## Weights
#
# A network is a chain of *layers*. A *fully connected* layer computes each output as a weighted sum of its inputs, plus
# a constant called the *bias*: `y = x @ weights.T + bias`. Each row of `weights` makes one output, or *channel*.
#
# Weights are usually quantized *symmetrically*: to int8 with the zero point 0, a type named QSYMM8. The next lesson
# shows the work that this saves. The largest magnitude is stored as 127 or -127.
#
# ```text
# scale = max(abs(weights)) / 127
# ```
#
# Training often leaves some rows far smaller than others. With one scale for the whole tensor, a small row uses only a
# few of the values, or rounds to nothing. The cure is a scale *per channel*: the same formula for each row on its own.
# `axis=0` says that the channels are the rows.

# %%
weights = random.normal(size=(3, 64)) * [[1.0], [0.1], [0.005]]
one_scale = acl.dequantize(acl.quantize(weights, acl.calibrate(weights, "QSYMM8")))
per_channel = acl.dequantize(acl.quantize(weights, acl.calibrate(weights, "QSYMM8", axis=0)))
for channel, row in enumerate(weights):
    shared, own = acl.sqnr(row, one_scale[channel]), acl.sqnr(row, per_channel[channel])
    print(
        f"channel {channel}: up to {np.abs(row).max():.3f}; {shared:4.1f} dB with one scale, {own:.1f} dB with its own"
    )

# %% [markdown]
# ## Exercise
#
# `weights` is a NumPy array. Return the symmetric scale of each of its rows.


# %%
def channel_scales(weights):
    return weights.max(axis=1) / 127


check(
    channel_scales,
    lambda weights: acl.calibrate(weights, "QSYMM8", axis=0).scale,
    [(np.array([[1.27, -0.5], [0.1, -2.54]]),), (np.array([[-3.0, -1.0, -2.0], [0.5, 0.25, 4.0]]),)],
)
