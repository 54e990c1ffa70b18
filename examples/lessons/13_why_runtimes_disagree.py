# %% [markdown]
# # 13. Why correct runtimes disagree
#
# A *runtime* is a library that runs networks, as ACL does. A quantized network says which real number each output
# stands for, but not how to round it. Each runtime does what its hardware does cheaply, so two can be a step apart with
# neither at fault. They differ in how they break a tie, and in how often they round.
#
# So *bit-exact*, which means equal in every element, always means equal to one particular runtime. acl_ref calls that
# the *target*. The default so far was `neon`. These are the others:
#
# | Targets | Runtime |
# |---|---|
# | `neon-53`, `armv7`, `opencl` | ACL in a newer version, on older 32-bit processors, and on graphics processors |
# | `litert...`, `tflite-micro...` | Versions of Google's runtimes, for phones and for microcontrollers |
# | `onnxruntime...` | ONNX Runtime, on two kinds of processor |
#
# Even `quantize` is not the same on all of them:
#
# ```text
# neon:    round_even(real / scale) + zero_point
# litert:  round_away(real / scale) + zero_point
# armv7:   truncate(real / scale) + zero_point
# ```
#
# With `target="all"`, a trace has a column for each different kernel. Here the real 2.5 is quantized with the scale 1.

# %%
from exercise import check

import acl_ref as acl

unit = acl.Quant("QASYMM8_SIGNED", 1)
print(acl.explain(acl.quantize, [2.5], unit, target="all"))

# %% [markdown]
# Now a layer whose accumulator is 5 and whose factor is ¼, which is the multiplier 2³⁰ and the shift 1.
#
# **By hand:** rounding twice, as in lesson 8, 5 / 2 = 2.5 goes up to 3, and 3 / 2 = 1.5 goes away from zero to 2.
# Rounding once, 1.25 gives 1.

# %%
x, weights = acl.QTensor([[5]], unit), acl.QTensor([[1]], unit)
traces = acl.explain(acl.fully_connected, x, weights, quant=acl.Quant("QASYMM8_SIGNED", 4), target="all").traces
for target, trace in traces.items():
    print(f"{target:22} {trace.result}")

# %% [markdown]
# So a difference of one step, near a tie, need not be a bug. A larger one within a single layer usually is. `diagnose`
# takes an output from some other kernel, and looks for the different arithmetic that would reproduce it exactly.

# %%
reals = [n / 4 for n in range(-200, 200)]
from_another_runtime = acl.quantize(reals, unit, target="litert")
print("the likeliest cause:", acl.diagnose(from_another_runtime, acl.quantize, reals, unit).causes[0])

# %% [markdown]
# ## Exercise
#
# Quantize with the scale 1 and the zero point 0, as "neon", "litert" and "armv7" each do.


# %%
def to_integer(target, real):
    return round(real)


check(
    to_integer,
    lambda target, real: acl.quantize([real], unit, target=target).data[0],
    [(target, n / 4) for target in ("neon", "litert", "armv7") for n in range(-12, 13)],
)
