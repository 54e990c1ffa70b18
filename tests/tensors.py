"""A short way to write the tensors of hand-sized cases."""

from acl_ref import QTensor, Quant


def u8(values, scale=1.0, offset=0):
    return QTensor(values, Quant("QASYMM8", scale, offset))
