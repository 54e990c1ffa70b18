# %% [markdown]
# # 7. Sixteen lanes, and saturation
#
# A processor computes in *registers*, with one *instruction* at a time. Arm's processors have *Neon*: registers of 128
# bits, and instructions that treat a register as a *vector* of several numbers. Each number's place is a *lane*. A
# register has 16 lanes of 8 bits, 8 lanes of 16 bits or 4 lanes of 32 bits, and one instruction works on all of them.
#
# `acl_ref.neon` has those instructions as functions. A vector is a NumPy array, whose type is that of the lanes. An
# array may be of any length: sixteen int32 lanes stand for four registers.
#
# A lane cannot grow. When a result does not fit, a plain instruction *wraps*: it keeps only the low bits, so that 260
# becomes 4. An instruction with a `q` in its name saturates instead.
#
# ```text
# wrapped   = x % 256                    # for int8: (x + 128) % 256 - 128
# saturated = clamp(x, 0, 255)           # for int8: clamp(x, -128, 127)
# ```

# %%
import numpy as np
from exercise import check

from acl_ref import neon

pixels = np.arange(16, dtype=np.uint8) * 16
print("pixels   ", pixels)
print("vadd 100 ", neon.vadd(pixels, 100))
print("vqadd 100", neon.vqadd(pixels, 100))

# %% [markdown]
# Wrapping turns the brightest pixels dark, while saturating leaves them as bright as can be. So quantized code *widens*
# its bytes to lanes that have room, computes there, and at the end *narrows* the results with saturation. The letters
# in an instruction's name say what it does:
#
# | Letters | Meaning | Example |
# |---|---|---|
# | `v` | It works on vectors | `vadd` adds, `vsub` subtracts, `vmul` multiplies, and `vmov` only copies |
# | `q` | It saturates | `vqadd` |
# | `l` at the end | Long: the result's lanes are twice as wide | `vmovl` widens, and `vmull` multiplies and widens |
# | `n` at the end | Narrow: they are half as wide | `vmovn`, `vqmovn` |
# | `un` at the end | Narrow, from signed to unsigned | `vqmovun` |

# %%
wide = neon.vmull(np.int8([-100, -3, 5, 100]), 3)
print("times 3", wide, wide.dtype)
for narrow in (neon.vmovn, neon.vqmovn, neon.vqmovun):
    print(f"{narrow.__name__:7}", narrow(wide), narrow(wide).dtype)

# %% [markdown]
# ## Exercise
#
# In plain Python, do to one number what `vqmovn` does to an int16 lane.


# %%
def to_int8(x):
    return (x + 128) % 256 - 128


check(to_int8, lambda x: neon.vqmovn(np.int16(x)), [(x,) for x in (5, -5, -128, 127, 128, -129, 30000, -30000)])
