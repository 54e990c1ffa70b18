"""The library's recorded answers: a compressed file of JSON lines for each operator.

python -m tests.real_acl.recordings [OPERATOR ...]     records them again, after setup.sh
"""

import json
import lzma
import sys
from contextlib import suppress
from functools import cache
from itertools import islice, product
from pathlib import Path

import numpy as np

import acl_ref as acl
from acl_ref import dispatch, support
from acl_ref.files.read_case import FORMAT, call_from, tensor_from
from acl_ref.files.write_case import json_value, tensor_fields
from acl_ref.oracle.calls import OPERATORS

from .compare import Answer, ask
from .library import Library
from .runner import NoAnswer
from .sweeps import SWEEPS

FOLDER = Path(__file__).parent.parent / "recordings"
WIDTHS = (1, 15, 16, 17, 31, 32, 33)
_FREE_CASES = {"neon": 40, "opencl": 12}  # beyond those for each row and width
_MORE = {"output_stage": 6, "quantize": 6, "pool2d": 8, "add": 5, "softmax": 3}  # operators with several kernels


@cache
def load(operator):
    def answer(line):
        record = json.loads(line)
        output = tensor_from("output", record["output"], FOLDER)
        return Answer(call_from(record["case"], FOLDER), record["backend"], output, record["defects"])

    return list(map(answer, lzma.decompress((FOLDER / f"{operator}.jsonl.xz").read_bytes()).splitlines()))


def _line(answer):
    def inline(tensor):
        values = np.asarray(tensor).ravel()
        return tensor_fields(tensor) | {
            "values": [float(str(v)) for v in values] if values.dtype.kind == "f" else values
        }

    call = answer.call
    arguments = call.arguments | {name: inline(tensor) for name, tensor in call.tensors.items()}
    case = {"format": FORMAT, "operator": call.operator, "arguments": arguments}
    record = {"case": case, "backend": answer.backend, "output": inline(answer.output), "defects": answer.defects}
    return json.dumps(record, separators=(",", ":"), default=json_value)


def recordable_rows(operator):
    names = dispatch.STAGES if operator == "output_stage" else (operator,)
    rows = [row for row in dispatch.rows() if row[0] in names]
    return [row for row in rows if support.verified_against(*row) not in (support.SOURCE, support.DEFINITION)]


def _pins_for_width(operator, width):
    """Pins that make the output's last axis `width` long."""
    if operator in ("conv2d", "deconv2d"):
        return {"layout": "NHWC", "channels": width, "shape": (1, 3, 3, 2), "size": 2}
    if operator in ("fully_connected", "matmul"):
        return {"channels": width, "shape": (2, 9)}
    if operator.endswith("2d"):
        return {"layout": "NHWC", "shape": (1, 3, 3, width)} | ({"channels": width} if "conv" in operator else {})
    return {"shape": (2, width)} | ({"shift": 0} if operator == "depth_convert" else {})


def _answers(library, calls):
    for call in calls:
        with suppress(NoAnswer):
            yield ask(library, call)


def record(library, operator):
    answers = []
    for seed, ((name, source, out), target, width) in enumerate(
        product(recordable_rows(operator), dispatch.TARGETS, WIDTHS)
    ):
        pins = {"source_type": source, "data_type": out, "target": target} | _pins_for_width(operator, width)
        pins |= {"stage": name} if operator == "output_stage" else {}
        calls = islice(acl.edge_cases(operator, seed=seed + 1, **pins), 100)
        answers.append(next(answer for answer in _answers(library, calls) if not answer.defects))
    for target, count in _FREE_CASES.items():
        answers += islice(_answers(library, acl.edge_cases(operator, target=target)), count * _MORE.get(operator, 1))
    answers += _answers(library, SWEEPS.get(operator, list)())
    (FOLDER / f"{operator}.jsonl.xz").write_bytes(lzma.compress("\n".join(map(_line, answers)).encode()))
    print(f"{operator}: {len(answers)} answers")


if __name__ == "__main__":
    with Library() as real:
        for chosen in sys.argv[1:] or OPERATORS:
            record(real, chosen)
