"""ACL 24.11's outputs for edge cases, from its OpenCL back end on an NVIDIA H100 (driver 580.178.04)."""

import json
import lzma
from functools import cache
from pathlib import Path

import numpy as np

from acl_ref.files.read_case import call_from, tensor_from
from tests.judges import stored

FOLDER = Path(__file__).parent


@cache
def recorded_cases():
    """(output, call) for 1,300 cases of the conversions, layers, pools, softmax and add."""
    records = map(json.loads, lzma.decompress((FOLDER / "opencl_h100.jsonl.xz").read_bytes()).splitlines())
    return [
        (np.asarray(tensor_from("output", record["output"], FOLDER)), call_from(record["case"], FOLDER))
        for record in records
    ]


@cache
def more_recorded_cases():
    """(output, call) for 1,010 cases of seven other operators."""
    return [(answer.output, answer.call) for answer in stored.read(FOLDER / "opencl_h100_more_operators.jsonl.xz")]
