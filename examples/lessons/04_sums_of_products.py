# %% [markdown]
# # 4. Sums of products in integers
#
# Nearly all of a network's work is sums of products, as in a matrix multiplication (*matmul*). Write each real as
# `scale * (value - zero_point)`, and the two scales factor out of the sum. What remains is all integers:
#
# ```text
# acc      = sum((a - a_zero) * (b - b_zero))
# real sum = a_scale * b_scale * acc
# ```
#
# `acc` is the *accumulator*. It is kept in a 32-bit integer (*int32*), which has room for the exact sum of over 30,000
# such products. So nothing is rounded here. One unit of the accumulator is worth the product of the two scales.
#
# **By hand:** 0.5, -1, 2 at scale 0.5 and zero point 3 are stored as 4, 1, 7. And 1, 0.25, -0.75 at scale 0.25 and zero
# point 5 are stored as 9, 6, 2. So `acc` is 1 * 4 + -2 * 1 + 4 * -3 = -10, which stands for 0.5 * 0.25 * -10 = -1.25.

# %%
from exercise import check

import acl_ref as acl

a = acl.quantize([[0.5, -1.0, 2.0]], acl.Quant("QASYMM8", 0.5, 3))
b = acl.quantize([[1.0], [0.25], [-0.75]], acl.Quant("QASYMM8", 0.25, 5))
acc = acl.matmul(a, b).item()
print(f"stored: {a.data.ravel()} and {b.data.ravel()}; accumulator: {acc}; as a real: {0.5 * 0.25 * acc}")

# %% [markdown]
# A difference such as `a - a_zero` no longer fits in a byte, and processors are quickest at multiplying bytes. So fast
# code multiplies the stored values, and corrects for the zero points afterwards. For `n` products:
#
# ```text
# acc = sum(a * b) - b_zero * sum(a) - a_zero * sum(b) + n * a_zero * b_zero
# ```
#
# Above, that is 56 - 5 * 12 - 3 * 17 + 3 * 3 * 5 = -10. Now let `b` be symmetric weights, so that `b_zero` is 0. Two of
# the three corrections vanish, and the third depends only on the weights, so it is computed once.
#
# ## Exercise
#
# `a` and `b` are lists of stored values. Finish the corrections.


# %%
def dot(a, b, a_zero, b_zero):
    return sum(x * y for x, y in zip(a, b, strict=True)) - b_zero * sum(a) - a_zero * sum(b)


def reference(a, b, a_zero, b_zero):
    row = acl.QTensor([a], acl.Quant("QASYMM8", 1, a_zero))  # a tensor made from its stored values
    column = acl.QTensor([[value] for value in b], acl.Quant("QASYMM8", 1, b_zero))
    return acl.matmul(row, column).item()


check(dot, reference, [([4, 1, 7], [9, 6, 2], 3, 5), ([255, 0], [1, 200], 128, 7), ([10], [20], 0, 5)])
