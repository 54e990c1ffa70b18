"""ACL 24.11's outputs for 1,300 edge cases, from its OpenCL back end on an NVIDIA H100 (driver 580.178.04)."""

import json
import lzma
from functools import cache
from pathlib import Path

import numpy as np

from acl_ref.files.read_case import call_from, tensor_from

FILE = Path(__file__).with_name("opencl_h100.jsonl.xz")


@cache
def recorded_cases():
    """(output, call) for each."""
    records = map(json.loads, lzma.decompress(FILE.read_bytes()).splitlines())
    return [
        (np.asarray(tensor_from("output", record["output"], FILE.parent)), call_from(record["case"], FILE.parent))
        for record in records
    ]
