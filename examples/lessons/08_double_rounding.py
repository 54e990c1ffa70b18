# %% [markdown]
# # 8. Double rounding
#
# The routine that computes an operation is called its *kernel*. The kernel that requantizes accumulators is the *output
# stage*. It must compute `acc * multiplier / 2**31 / 2**shift`, and on Neon ACL does that in two parts, which each
# round:
#
# ```text
# high   = round_up(acc * multiplier / 2**31)      # vqrdmulh
# result = round_away(high / 2**shift)             # vrshr_away
# ```
#
# Both give the nearest integer, and they differ only at ties. `round_up` takes the larger one, so -2.5 gives -2.
# `round_away` takes the one further from zero, so -2.5 gives -3. In integers, where `a >> n` is `floor(a / 2**n)`:
#
# ```text
# high   = (acc * multiplier + 2**30) >> 31
# result = (abs(high) + 2**shift // 2) >> shift, with the sign of high
# ```
#
# The first part can land exactly on a tie that the true value was short of. The second then rounds it the wrong way.
#
# **By hand:** 7984 * 1583594044 / 2³¹ = 5887.55 rounds to 5888, and 5888 / 2⁹ = 11.5 rounds to 12, though the true
# value is 11.499.
#
# `explain` follows one element of an output through its kernel, and gives a *trace*: each instruction's inputs and
# result, in decimal and in hexadecimal. A star marks a *composite*, our name for a short sequence of Neon instructions.
# Here the output stage gets sixteen accumulators, and we follow lane 4.
#
# Below the table come the result with no rounding at all, the error, and the place in ACL's source that the kernel
# follows.

# %%
import numpy as np
from exercise import check

import acl_ref as acl

FIXED_POINT = "quantize_down_fixedpoint"  # ACL's name for this kind of output stage
accumulators = np.arange(7980, 7996)
trace = acl.explain(acl.output_stage, accumulators, "QASYMM8", stage=FIXED_POINT, multiplier=1583594044, shift=9, at=4)
print(trace)

# %% [markdown]
# In a notebook, `registers()` draws all sixteen lanes. Hold the pointer over a coloured one to see its exact value.

# %% tags=["active-ipynb"]
# trace.registers()

# %% [markdown]
# `expanded()` replaces each composite with the real instructions. Neon's rounding shift `vrshl` takes ties up, so the
# three instructions before it subtract 1 from negative lanes, which moves their ties away from zero. Its count is -9
# because it shifts left unless the count is negative.

# %%
print(trace.expanded())

# %% [markdown]
# A kernel that rounds only once is more accurate, and for that very reason does not match ACL. With a small shift, the
# difference is common. The plot shows the error for each accumulator, with the factor 0.1875.

# %% tags=["active-ipynb"]
# from acl_ref.teaching import plots
#
# plots.rounding_errors(*acl.quantize_multiplier(0.1875))

# %% [markdown]
# ## Exercise
#
# This attempt rounds once. Round twice, as ACL does, and mind the negative ties.


# %%
def rescale(acc, multiplier, shift):
    return (acc * multiplier + 2 ** (30 + shift)) >> (31 + shift)


def reference(acc, multiplier, shift):
    return acl.output_stage(acc, "QSYMM16", stage=FIXED_POINT, multiplier=multiplier, shift=shift)  # int16: no clamp


check(rescale, reference, [(7984, 1583594044, 9)] + [(n, 2**30, shift) for shift in (0, 1, 2) for n in range(-20, 21)])
