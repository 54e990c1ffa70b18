"""How many of a preset's exported models Arm's Vela compiler puts wholly on an Ethos-U NPU.

python -m tests.cases.vela_placement --count 40      # needs ethos-u-vela and the `tflite` extra
"""

import argparse
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path

import tflite
from ethosu.vela import vela

import acl_ref as acl
from acl_ref.cases.presets import PRESETS
from acl_ref.files.model_case import expressible
from acl_ref.files.tflite_case import checked_model


def runs_wholly_on_the_npu(call, accelerator="ethos-u55-128"):
    """Whether Vela leaves nothing of the call's model to the CPU."""
    with tempfile.TemporaryDirectory() as folder:
        model, compiled = Path(folder, "model.tflite"), Path(folder, "model_vela.tflite")
        model.write_bytes(checked_model(call).content)
        with suppress(RuntimeError):  # which is how Vela refuses some models
            vela.main([str(model), "--output-dir", folder, "--accelerator-config", accelerator])
        if not compiled.exists():
            return False
        result = tflite.Model.GetRootAs(compiled.read_bytes())
    graph = result.Subgraphs(0)
    codes = [result.OperatorCodes(graph.Operators(i).OpcodeIndex()) for i in range(graph.OperatorsLength())]
    return {code.CustomCode() for code in codes} == {b"ethos-u"}


def exported_calls(operator, count, seed):
    """The calls that `acl-ref vectors --preset ethos-u --format tflite` writes."""
    return islice(expressible(acl.edge_cases(operator, preset="ethos-u", seed=seed), "tflite"), count)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", default=list(PRESETS["ethos-u"].pins))
    parser.add_argument("--count", type=int, default=40, help="models for each operator")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--accelerator", default="ethos-u55-128")
    options = parser.parse_args()
    calls = [call for name in options.operators for call in exported_calls(name, options.count, options.seed)]
    on_the_cpu = [call for call in calls if not runs_wholly_on_the_npu(call, options.accelerator)]
    for call in on_the_cpu:
        shapes = [tensor.shape for tensor in call.tensors.values()]
        others = {name: value for name, value in call.arguments.items() if name not in call.definition.tensors}
        print("Not wholly on the NPU:", call.operator, shapes, others)
    print(f"Wholly on the NPU: {len(calls) - len(on_the_cpu)} of {len(calls)}.")


if __name__ == "__main__":
    main()
