"""Records the older runtimes' answers to edge cases in which they differ from the latest ones.

python -m tests.old_tflite.record     writes tests/recordings/TARGET/differences.jsonl.xz for both targets
"""

from collections import Counter
from contextlib import suppress
from itertools import islice

import numpy as np

import acl_ref as acl
from acl_ref.targets import target_named
from tests.judges import recordings, stored
from tests.judges.compare import ask
from tests.judges.entries import claim_of

# The operators in which each target differs from its parent.
DIFFERING = {
    "litert-2.3": [
        "activation",
        "batch_matmul",
        "conv2d",
        "deconv2d",
        "depthwise_conv2d",
        "elementwise",
        "multiply",
        "softmax",
    ],
    "tflite-micro-2026.09": ["activation", "batch_matmul", "elementwise", "fully_connected", "subtract"],
}
_DRAWS, _MOST_FOR_AN_ENTRY, _MOST_ELEMENTS = 2500, 4, 1500


def differs_from_parent(call):
    parent = target_named(call["target"]).parent.name
    return not np.array_equal(call.output(), call.replace(target=parent).output(), equal_nan=True)


def file_of(target):
    return recordings.FOLDER / target / f"differences{recordings.SUFFIX}"


def _answers(target, operator):
    counts = Counter()
    for call in islice(acl.edge_cases(operator, target=target), _DRAWS):
        is_small = sum(np.size(tensor) for tensor in call.tensors.values()) <= _MOST_ELEMENTS
        if is_small and counts[claim_of(call)] < _MOST_FOR_AN_ENTRY and differs_from_parent(call):
            with suppress(NotImplementedError):
                answer = ask(call)
                counts[claim_of(call)] += 0.2 if answer.defects else 1  # so that defects do not crowd out the rest
                yield answer


def main():
    for target, operators in DIFFERING.items():
        answers = [answer for operator in operators for answer in _answers(target, operator)]
        file_of(target).parent.mkdir(exist_ok=True)
        stored.write(file_of(target), answers)
        print(f"{target}: {len(answers)} answers, {file_of(target).stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
