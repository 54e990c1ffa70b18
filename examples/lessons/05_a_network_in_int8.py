# %% [markdown]
# # 5. A network, from float to int8
#
# This lesson trains a small network in floats, converts it to int8, and measures what that cost.
#
# ## The float network
#
# The task is to tell which of three interleaved spirals a point lies on. We make the points ourselves: some to train
# on, and others to test on.

# %%
import numpy as np
from exercise import check

import acl_ref as acl

random = np.random.RandomState(0)


def spirals(count):
    labels = random.randint(3, size=count)
    radius = random.uniform(0.1, 1, count)
    angle = 2 * np.pi * labels / 3 + 4 * radius + random.normal(0, 0.45, count)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1), labels


train_x, train_labels = spirals(600)
test_x, test_labels = spirals(2000)

# %% [markdown]
# The network has two fully connected layers. The first makes 32 *hidden* values, which go through a ReLU. The second
# makes a *score* for each spiral, and the highest score is the answer. *Training* nudges the weights, many times, in
# the direction that makes the right answers likelier. You need not follow how.

# %%
w1, b1 = random.normal(0, 1, (32, 2)), np.zeros(32)
w2, b2 = random.normal(0, 0.2, (3, 32)), np.zeros(3)


def float_network(x):
    hidden = np.maximum(x @ w1.T + b1, 0)
    return hidden, hidden @ w2.T + b2


for _ in range(1500):
    hidden, scores = float_network(train_x)
    probabilities = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    score_nudges = 0.5 * (np.eye(3)[train_labels] - probabilities) / len(train_x)
    hidden_nudges = (score_nudges @ w2) * (hidden > 0)
    w2, b2 = w2 + score_nudges.T @ hidden, b2 + score_nudges.sum(axis=0)
    w1, b1 = w1 + hidden_nudges.T @ train_x, b1 + hidden_nudges.sum(axis=0)

# %% [markdown]
# ## Converting it
#
# 1. The tensors that pass between layers are called *activations*. Run the float network on typical inputs, and
#    calibrate each activation. The test points take no part in this, or the test would flatter us.
# 2. Quantize each layer's weights symmetrically, with a scale per channel.
# 3. Quantize the bias. It is added to the accumulator, so it must be an int32 in the accumulator's unit.
# 4. *Requantize* the sum: change it from the accumulator's unit to the output's scale and zero point.
#
# ```text
# int_bias = round_even(bias / (x_scale * weight_scale))
# acc      = sum((x - x_zero) * weights) + int_bias
# y        = clamp(nearest integer to (acc * x_scale * weight_scale / y_scale) + y_zero, -128, 127)
# ```
#
# `fully_connected` does the last two lines. Its ReLU costs nothing: it only raises the lower end of the clamp to
# `y_zero`, the value that stands for 0.

# %%
train_hidden, train_scores = float_network(train_x)
x_quant = acl.calibrate(train_x, "QASYMM8_SIGNED")
hidden_quant = acl.calibrate(train_hidden, "QASYMM8_SIGNED")
scores_quant = acl.calibrate(train_scores, "QASYMM8_SIGNED")

int_w1 = acl.quantize(w1, acl.calibrate(w1, "QSYMM8", axis=0))
int_w2 = acl.quantize(w2, acl.calibrate(w2, "QSYMM8", axis=0))
int_b1 = acl.quantize_bias(b1, x_quant, int_w1.quant)
int_b2 = acl.quantize_bias(b2, hidden_quant, int_w2.quant)
print(f"the second layer's bias {b2.round(2)} is stored as {int_b2}")


def int8_network(x, bias1, bias2):
    hidden = acl.fully_connected(acl.quantize(x, x_quant), int_w1, bias1, quant=hidden_quant, activation="relu")
    return hidden, acl.fully_connected(hidden, int_w2, bias2, quant=scores_quant)


# %% [markdown]
# ## What it cost
#
# *Accuracy* is the share of the test points that get the right answer. All three scores share one scale and zero point,
# so the highest stored value is the highest score. The last line shows a common mistake: a bias that is only rounded,
# and not converted to the accumulator's unit.

# %%
float_hidden, float_scores = float_network(test_x)
print(f"float:               accuracy {np.mean(float_scores.argmax(axis=1) == test_labels):.1%}")


def report(name, bias1, bias2):
    hidden, scores = int8_network(test_x, bias1, bias2)
    accuracy = np.mean(scores.data.argmax(axis=1) == test_labels)
    hidden_sqnr, scores_sqnr = acl.sqnr(float_hidden, hidden), acl.sqnr(float_scores, scores)
    print(f"{name:20} accuracy {accuracy:.1%}, SQNR {hidden_sqnr:.1f} dB hidden and {scores_sqnr:.1f} dB in the scores")


report("int8:", int_b1, int_b2)
report("int8, bias unscaled:", b1.round().astype(int), b2.round().astype(int))

# %% [markdown]
# Done right, the accuracy hardly moves. The SQNR falls a little from layer to layer, since each adds its own rounding
# to the errors that it is given. When a converted network fails, the first layer with a low SQNR is the place to look.
#
# ## Exercise
#
# Return one channel's bias as the integer that is added to its accumulator.


# %%
def integer_bias(bias, x_scale, weight_scale):
    return round(bias / weight_scale)


def reference(bias, x_scale, weight_scale):
    return acl.quantize_bias([bias], acl.Quant("QASYMM8_SIGNED", x_scale), acl.Quant("QSYMM8", weight_scale))[0]


check(integer_bias, reference, [(1.0, 0.5, 0.25), (0.3, 0.02, 0.007), (-0.3, 0.02, 0.007), (-7.7, 0.125, 0.0625)])
