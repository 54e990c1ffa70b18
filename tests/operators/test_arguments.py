"""What the operators accept, and how they refuse the rest."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import DataType, QTensor, Quant

Q, SIGNED = Quant("QASYMM8", 0.5, 3), Quant("QASYMM8_SIGNED", 0.5)
CHANNELS = Quant("QSYMM8_PER_CHANNEL", [1.0, 2.0])


def t(*shape, quant=Q):
    return QTensor(np.zeros(shape, quant.data_type.dtype), quant)


def stage(acc=(1, 2), data_type="QASYMM8", **changes):
    return acl.output_stage(acc, data_type, **{"stage": "quantize_down_fixedpoint", "multiplier": 2**30} | changes)


IMAGE, FILTERS = t(1, 4, 4, 3), t(2, 3, 3, 3)
REFUSED = {
    "scale is 0, but must be a finite number from 1.18e-38": lambda: Quant("QASYMM8", 0),
    "scale is -1.0": lambda: Quant("QASYMM8", -1.0),
    "scale is nan": lambda: Quant("QASYMM8", np.nan),
    "scale is inf": lambda: Quant("QASYMM8", np.inf),
    "scale is 1e-60": lambda: Quant("QASYMM8", 1e-60),
    "scale is 'a'": lambda: Quant("QASYMM8", "a"),
    "scale[1] is 0.0": lambda: Quant("QSYMM8_PER_CHANNEL", [1, 0]),
    "scale is 0.3, but must be 2**-p": lambda: Quant("QS8", 0.3),
    "offset is 256, but must be an integer from 0 to 255": lambda: Quant("QASYMM8", 1, 256),
    "offset is 1, but must be 0": lambda: Quant("QSYMM8", 1, 1),
    "offset is 1.0": lambda: Quant("QASYMM8", 1, 1.0),
    "axis is 0, but must be None": lambda: Quant("QASYMM8", 1, axis=0),
    "data_type is 'F32', but must be one of QASYMM8": lambda: Quant("F32", 1),
    "data_type is 'int7', but must be one of QASYMM8, QASYMM8_SIGNED": lambda: Quant("int7", 1),
    "it takes scale, axis and, for the zero point, offset": lambda: Quant("int8", 1, zero_point=3),
    "for a scale for each channel, use QSYMM8_PER_CHANNEL": lambda: Quant("int8", [1.0, 2.0]),
    "acl.quantize_bias makes them of a real bias": lambda: acl.fully_connected(t(1, 3), t(2, 3), [0.5, 0.5]),
    "an element of data is 256, but must be from 0 to 255": lambda: QTensor([1, 256], Q),
    "floats never pass as integers": lambda: QTensor([1.0], Q),
    "the number of scales in quant is 2": lambda: t(3, quant=CHANNELS),
    "quant.axis is None, but must be stated": lambda: acl.dequantize(t(2, 2, quant=CHANNELS)),
    "acc is [1.5] (float64)": lambda: stage([1.5]),
    "an element of acc is 2147483648": lambda: stage([2**31]),
    "acc is [[1], [1, 2]], but must be a rectangular": lambda: stage([[1], [1, 2]]),
    "bias.shape is (3,), but must be (2,)": lambda: stage(bias=[1, 2, 3]),
    "multiplier.shape is (1,), but must be (2,)": lambda: stage(multiplier=[1]),
    "multiplier is 0.5, but must be an integer": lambda: stage(multiplier=0.5),
    "multiplier is inf": lambda: stage(stage="quantize_down_float", multiplier=np.inf),
    "shift is 32, but must be an integer from -31 to 31": lambda: stage(shift=32),
    "an element of shift is -32": lambda: stage(shift=[0, -32]),
    "shift is 1, but must be 0": lambda: stage(stage="quantize_down_float", shift=1),
    "shift is True": lambda: stage(shift=True),
    "min_bound is -1, but must be an integer from 0 to 255": lambda: stage(min_bound=-1),
    "min_bound is 9, but must be at most max_bound, 8": lambda: stage(min_bound=9, max_bound=8),
    "offset is 2, but must be 0 for QSYMM16": lambda: stage(data_type="QSYMM16", offset=2),
    "data_type is 'QSYMM16', but must be one of QASYMM8, QASYMM8_SIGNED": lambda: stage(
        data_type="QSYMM16", stage="quantize_down"
    ),
    "target is 'gpu', but must be one of neon, opencl": lambda: stage(target="gpu"),
    "x is [1] (uint8), but must be floats, or a QTensor": lambda: acl.quantize(np.uint8([1]), Q),
    "x is [1j]": lambda: acl.quantize([1j], Q),
    "an element of x is 16777217": lambda: acl.quantize([2**24 + 1], Q),
    "quant is 0.5, but must be a Quant": lambda: acl.quantize([1.0], 0.5),
    "quant.data_type is 'QSYMM8', but must be one of QASYMM8": lambda: acl.quantize(t(1), Quant("QSYMM8", 1)),
    "t is [1], but must be a QTensor": lambda: acl.dequantize([1]),
    "data_type is 'S32', but must be one of F32, F16": lambda: acl.dequantize(t(1), "S32"),
    "data_type is 'U8', but must be one of S8": lambda: acl.depth_convert(np.uint8([1]), "U8"),
    "shift is 8, but must be an integer from 0 to 7": lambda: acl.depth_convert([1], "U8", shift=8),
    "shift is 1, but must be 0 unless": lambda: acl.depth_convert([1.0], "U8", shift=1),
    "fixed_point_position is None": lambda: acl.depth_convert([1.0], "QS8"),
    "fixed_point_position is 8": lambda: acl.depth_convert([1.0], "QS8", fixed_point_position=8),
    "fixed_point_position is 2, but must be None": lambda: acl.depth_convert([1.0], "U8", fixed_point_position=2),
    "x.quant is Quant('QASYMM8'": lambda: acl.depth_convert(t(1), "F32"),
    "an element of x is -1": lambda: acl.depth_convert([-1, 2**31], "F32"),
    "x.shape is (4, 4), but must be four-dimensional, NHWC": lambda: acl.pool2d(t(4, 4), "max"),
    "kind for QASYMM8 is 'l2', but must be one of max, avg": lambda: acl.pool2d(IMAGE, "l2"),
    "the window's height is 7, but must be at most the padded input's, 6": lambda: acl.pool2d(
        IMAGE, "max", 7, padding=1
    ),
    "padding is 2, but must be smaller than the window": lambda: acl.pool2d(IMAGE, "max", 2, padding=2),
    "padding is 'full'": lambda: acl.pool2d(IMAGE, "max", 2, padding="full"),
    "padding is (1, 1, 1)": lambda: acl.pool2d(IMAGE, "max", 2, padding=(1, 1, 1)),
    "stride is 0": lambda: acl.pool2d(IMAGE, "max", 2, stride=0),
    "stride is 1.5": lambda: acl.pool2d(IMAGE, "max", 2, stride=1.5),
    "size is (4000, 4000), but must be a window of at most 8,388,608": lambda: acl.pool2d(IMAGE, "max", 4000),
    "ceil_mode is 'no'": lambda: acl.pool2d(IMAGE, "max", 2, ceil_mode="no"),
    "layout is 'HWC'": lambda: acl.pool2d(IMAGE, "max", layout="HWC"),
    "but must be a Quant of the input's type, QASYMM8": lambda: acl.pool2d(IMAGE, "max", quant=SIGNED),
    "but must be None for F32 input": lambda: acl.pool2d(np.zeros((1, 1, 1, 1)), "max", quant=Q),
    "the data type of x is 'QASYMM16'": lambda: acl.upsample2d(t(1, 1, 1, 1, quant=Quant("QASYMM16", 1)), 2),
    "the output's shape is (1, 300001, 300001, 3), but must be at most 2,147,483,647": lambda: acl.upsample2d(
        IMAGE, 10**5
    ),
    "weights.shape is (2, 3, 3, 3), but must be OIHW with I = 4": lambda: acl.conv2d(IMAGE, FILTERS, layout="NCHW"),
    "the data type of weights is 'QASYMM8'": lambda: acl.conv2d(t(1, 3, 3, 3, quant=SIGNED), FILTERS),
    "the data type of weights is 'F32'": lambda: acl.conv2d(IMAGE, np.zeros((2, 3, 3, 3))),
    "bias is [0.5, 0.5] (float64)": lambda: acl.conv2d(IMAGE, FILTERS, [0.5, 0.5]),
    "bias.dtype is 'int32', but must be float32": lambda: acl.conv2d(
        np.zeros(IMAGE.shape), np.zeros(FILTERS.shape), np.zeros(2, "i4")
    ),
    "activation is 'tanh'": lambda: acl.conv2d(IMAGE, FILTERS, activation="tanh"),
    "weights.quant.scale.shape is (2,), but must be (3,)": lambda: acl.conv2d(IMAGE, t(3, 2, 2, 3, quant=CHANNELS)),
    "weights.quant.axis is 1": lambda: acl.conv2d(
        IMAGE, t(2, 2, 2, 3, quant=Quant("QSYMM8_PER_CHANNEL", [1, 1], axis=1))
    ),
    "weight scale / output scale is": lambda: acl.conv2d(IMAGE, FILTERS, quant=Quant("QASYMM8", 1e-11)),
    "with C a multiple of 3": lambda: acl.depthwise_conv2d(IMAGE, t(3, 3, 4)),
    "padding is 3, but must be less than the 6 positions": lambda: acl.deconv2d(IMAGE, FILTERS, padding=3),
    "x.shape is (2, 5), but must be (..., 4)": lambda: acl.fully_connected(t(2, 5), t(3, 4)),
    "b.shape is (4, 2), but must be (..., 3, columns)": lambda: acl.matmul(t(2, 3), t(4, 2)),
    "b's batch shape is (3,)": lambda: acl.matmul(t(2, 1, 1), t(3, 1, 1)),
    "b.shape is (3,), but must be one that broadcasts with a.shape, (2,)": lambda: acl.add(t(2), t(3)),
    "the data type of b is 'QASYMM8_SIGNED'": lambda: acl.add(t(2), t(2, quant=SIGNED)),
    "beta is -1": lambda: acl.softmax(t(2), beta=-1),
    "real is 2147483648": lambda: acl.quantize_multiplier(2**31),
    "output scale is 2147483648.0": lambda: acl.fully_connected(
        t(1), t(2, 1, quant=CHANNELS), quant=Quant("QASYMM8", 2.0**-31)
    ),
    "real is -0.5": lambda: acl.quantize_multiplier(-0.5),
    "threads is 0": lambda: acl.tuning(threads=0).__enter__(),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_input_names_the_argument_its_value_and_what_is_allowed(message):
    with pytest.raises(acl.AclRefError) as error:
        REFUSED[message]()
    assert isinstance(error.value, ValueError | TypeError)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("plain", "quantized"), [("int8", "QASYMM8_SIGNED"), ("uint8", "QASYMM8"), ("int16", "QSYMM16")]
)
def test_numpy_s_name_of_a_type_stands_for_the_quantized_type(plain, quantized):
    assert Quant(plain, 0.1) == Quant(np.dtype(plain).type, 0.1) == Quant(quantized, 0.1)
    assert next(acl.edge_cases("add", source_type=plain, target="litert"))["a"].quant.data_type == quantized


EMPTY = {
    (0, 5): lambda: stage(np.zeros((0, 5), int), bias=[0] * 5),
    (0,): lambda: stage([]),
    (3, 0): lambda: acl.quantize(np.zeros((3, 0)), Q),
    (0, 2): lambda: acl.dequantize(t(0, 2, quant=CHANNELS)),
    (0, 1): lambda: acl.depth_convert(np.zeros((0, 1), int), "U8"),
    (0, 3, 3, 3): lambda: acl.pool2d(t(0, 4, 4, 3), "avg", 2),
    (1, 0, 7, 3): lambda: acl.upsample2d(t(1, 0, 4, 3), 2),
    (0, 2, 2, 2): lambda: acl.conv2d(t(0, 4, 4, 3), FILTERS),
    (1, 2, 2, 0): lambda: acl.conv2d(IMAGE, t(0, 3, 3, 3)),
    (1, 4, 4, 0): lambda: acl.depthwise_conv2d(t(1, 4, 4, 0), t(1, 1, 0)),
    (0, 6, 6, 2): lambda: acl.deconv2d(t(0, 4, 4, 3), FILTERS),
    (0, 3): lambda: acl.fully_connected(t(0, 4), t(3, 4)),
    (2, 0): lambda: acl.matmul(t(2, 3), t(3, 0)),
    (0, 4): lambda: acl.add(t(0, 1), t(4)),
    (4, 0): lambda: acl.softmax(t(4, 0)),
}


@pytest.mark.parametrize("shape", EMPTY, ids=str)
def test_empty_in_gives_empty_out(shape):
    assert EMPTY[shape]().shape == shape


def test_a_sum_of_no_products_is_zero():
    assert acl.matmul(t(1, 0), t(0, 2)).tolist() == [[0, 0]]
    assert acl.conv2d(t(1, 1, 1, 0), t(1, 1, 1, 0), [8]).data.item() == 7
    assert acl.deconv2d(t(1, 1, 1, 0), t(1, 1, 1, 0), [8]).data.item() == 7
    assert acl.fully_connected(t(1, 0), t(1, 0), [8]).data.item() == 7


def test_scalars_lists_and_any_letter_case():
    assert stage(81, "qasymm8", stage="Quantize_Down_FixedPoint", target="OpenCL").tolist() == 41
    assert acl.quantize(2, Q) == QTensor(7, Q)
    assert acl.dequantize(QTensor(7, Q), DataType("f16")).tolist() == 2
    assert acl.pool2d([[[[-3], [-4]]]], "max", 2, padding=(0, 1, 0, 1)).ravel().tolist() == [-3, -4]
    assert acl.add(QTensor(5, Q), QTensor(5, Q)).data.tolist() == 7
    assert acl.depth_convert([2**32 - 1], "u16", policy="WRAP").tolist() == [65535]


def test_float64_is_rounded_to_f32_first():
    assert acl.quantize([2.5 + 1e-12], Quant("QASYMM8", 1)).data.tolist() == [2]
    assert acl.depth_convert([1 - 1e-12, 1e300], "S8").tolist() == [1, 127]
    assert acl.pool2d(np.full((1, 2, 2, 1), 1e300), "max").dtype == np.float32


def test_values_are_frozen_comparable_and_readable():
    with pytest.raises(AttributeError, match="cannot assign"):
        Q.offset = 1
    assert {Q: 1}[Quant("qasymm8", np.float64(0.5), np.uint8(3))] == 1
    assert Quant("QASYMM8", 0.5, 4) != Q
    assert repr(QTensor([1, 2], Q)) == "QTensor([1, 2], Quant('QASYMM8', scale=0.5, offset=3))"
    assert np.asarray(IMAGE) is IMAGE.data


def test_prepared_weights_are_a_copy_that_cannot_change():
    weights = QTensor([[5]], Q)
    prepared = weights.prepared()
    weights.data[...] = 7
    assert [acl.fully_connected(QTensor([[7]], Q), w).data.item() for w in (prepared, prepared, weights)] == [7, 7, 11]
    with pytest.raises(ValueError, match="WRITEABLE"):
        prepared.data.flags.writeable = True
