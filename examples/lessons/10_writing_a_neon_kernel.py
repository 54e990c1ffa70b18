# %% [markdown]
# # 10. Writing a Neon kernel
#
# Our kernel will add two uint8 tensors that have the same scale and zero point, and give the sum in that scale and zero
# point too. Since `real = scale * (value - zero_point)`, the scale cancels:
#
# ```text
# out = clamp(a + b - zero_point, 0, 255)
# ```
#
# We write the bodies of the two loops. The main loop gets sixteen lanes of each input, and follows lesson 7: widen,
# compute, and narrow with saturation. The leftover loop gets one number from each. `trace_kernel` runs both loops over
# the inputs, and shows the last vector and the leftover. `!` marks a lane that saturated.

# %%
import numpy as np
from exercise import check

import acl_ref as acl
from acl_ref import neon

ZERO_POINT = 100


def add_vectors(a, b):
    total = neon.vadd(neon.vmovl(a, np.int16), neon.vmovl(b, np.int16))
    return neon.vqmovun(neon.vsub(total, ZERO_POINT))


def add_numbers(a, b):
    return min(max(int(a) + int(b) - ZERO_POINT, 0), 255)  # `int`, since the sum of two NumPy bytes would wrap


a, b = np.arange(19, dtype=np.uint8) * 14, np.uint8([20, 90, 160, 230] * 5)[:19]
trace = acl.trace_kernel(add_vectors, add_numbers, a, b)
print(trace)

# %% tags=["active-ipynb"]
# trace

# %% [markdown]
# ## Testing it
#
# Two bytes have only 65,536 combinations, so we can try them all against the reference, `acl.add`. We also try a
# tempting shortcut, which saturates twice and never widens. It is wrong wherever `a + b` passes 255, since the first
# saturation loses what the subtraction would have brought back into range.


# %%
def add_without_widening(a, b):
    return neon.vqsub(neon.vqadd(a, b), ZERO_POINT)


every_a, every_b = np.indices((256, 256), np.uint8).reshape(2, -1)
quant = acl.Quant("QASYMM8", 0.5, ZERO_POINT)
expected = acl.add(acl.QTensor(every_a, quant), acl.QTensor(every_b, quant)).data
for main_loop in (add_vectors, add_without_widening):
    result = acl.trace_kernel(main_loop, add_numbers, every_a, every_b).result
    print(f"{main_loop.__name__}: {np.sum(result != expected)} of {result.size} are wrong")

# %% [markdown]
# That test never ran the leftover loop, since 65,536 is a multiple of 16. Always test sizes such as 15 and 17 as well.
#
# ## Exercise
#
# Write the main loop of a kernel that multiplies int8 lanes by ¾ and adds 40, with ties up and saturation. The leftover
# loop is given. `vshr(v, n)` is `v >> n`, and `vrshr(v, n)` is `round_up(v / 2**n)`.


# %%
def three_quarters_plus_40(v):
    scaled = neon.vshr(neon.vmull(v, 3), 2)
    return neon.vqmovn(neon.vadd(scaled, 40))


def leftover(x):
    return min(max(((3 * int(x) + 2) >> 2) + 40, -128), 127)


every_vector = np.arange(-128, 128).astype(np.int8).reshape(16, 16)
check(three_quarters_plus_40, lambda v: [leftover(x) for x in v], [(v,) for v in every_vector])
