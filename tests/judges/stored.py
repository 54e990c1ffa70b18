"""Answers as a compressed file of JSON lines. A line has `case`, `backend`, `output` and `defects`."""

import json
import lzma

import numpy as np

import acl_ref as acl
from tests.real_acl.runner import plain_type

from .compare import Answer


def _encoded(value):
    """For the values that JSON has no form of."""
    if isinstance(value, acl.Quant):
        axis = {} if value.axis is None else {"axis": value.axis}
        return {"data_type": value.data_type, "scale": np.asarray(value.scale).tolist(), "offset": value.offset} | axis
    if isinstance(value, acl.QTensor):
        return _encoded(value.data) | _encoded(value.quant)
    if isinstance(value, np.generic):
        return value.item()
    values = [float(str(number)) for number in value.flat] if value.dtype.kind == "f" else value.ravel().tolist()
    return {"data_type": plain_type(value.dtype), "shape": value.shape, "values": values}


def _decoded(fields):
    if "data_type" not in fields or not fields.keys() & {"scale", "values"}:
        return fields
    kind, values, shape = fields["data_type"], fields.pop("values", None), fields.pop("shape", None)
    if "scale" not in fields:
        return np.array(values, {"U": "uint", "S": "int", "F": "float"}[kind[0]] + kind[1:]).reshape(shape)
    quant = acl.Quant(**fields)
    return quant if values is None else acl.QTensor(np.array(values, quant.data_type.dtype).reshape(shape), quant)


def read(file):
    def answer(line):
        record = json.loads(line, object_hook=_decoded)
        call, output = acl.Call(record["case"]["operator"], **record["case"]["arguments"]), record["output"]
        return Answer(call, record["backend"], tuple(output) if isinstance(output, list) else output, record["defects"])

    return [answer(line) for line in lzma.decompress(file.read_bytes()).splitlines()]


def write(file, answers):
    def line(call, runtime, output, defects, _retried):
        case = {"operator": call.operator, "arguments": call.arguments}
        record = {"case": case, "backend": runtime, "output": output, "defects": defects}
        return json.dumps(record, separators=(",", ":"), default=_encoded)

    file.write_bytes(lzma.compress("\n".join(line(*answer) for answer in answers).encode()))
