"""Puts fresh edge cases to a target's judge, and counts what came of them.

python -m tests.judges.live TARGET [OPERATOR ...] [--count N] [--seed N] [--processor cortex-a53]

Without --seed it draws a new seed, and prints it.
"""

import argparse
import os
import secrets
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

import acl_ref as acl
from tests.real_acl.runner import Crashed

from .compare import ask
from .entries import judged_pairs, runtime_for
from .judge import judge_of

SEED = int(os.environ.get("ACL_REF_LIVE_SEED", 1))  # of the live tests, which must be repeatable
_DRAWS_FOR_EACH_ANSWER = 50


@dataclass
class Tally:
    equal: int = 0
    defects: Counter = field(default_factory=Counter)
    refused: int = 0
    crashed: int = 0
    retried: int = 0  # mismatches that went away when the judge was restarted
    unexplained: list = field(default_factory=list)

    def judge(self, call, processor=None):
        try:
            answer = ask(call, processor)
        except Crashed:
            self.crashed += 1
        except NotImplementedError:
            self.refused += 1
        except AssertionError as mismatch:
            self.unexplained.append(str(mismatch))
        else:
            self.equal += not answer.defects
            self.defects.update(answer.defects[:1])
            self.retried += answer.retried

    def check(self):
        """Only a defect that writes out of bounds can spoil a later answer, so there is at most one retry for each."""
        assert not self.unexplained, self.unexplained[0]
        assert self.retried <= self.defects.total() + self.refused, f"mismatches came and went: {self}"

    def __str__(self):
        names = "".join(f"\n    {count} {name}" for name, count in sorted(self.defects.items()))
        return (
            f"{self.equal} equal, {self.defects.total()} with a listed defect, {self.refused} refused, "
            f"{self.crashed} crashed, {self.retried} retried, {len(self.unexplained)} unexplained{names}"
        )


def sweep(target, operator, wanted, seed, processor=None, most_unexplained=5):
    """Until `wanted` answers are equal. Calls of entries that another target's judge verifies are passed over."""
    tally = Tally()
    judge_of(target, processor).close()  # so that nothing is left of an earlier sweep's defects
    for call in islice(acl.edge_cases(operator, seed=seed, target=target), _DRAWS_FOR_EACH_ANSWER * wanted):
        if runtime_for(call) == target:
            tally.judge(call, processor)
        if tally.equal == wanted or len(tally.unexplained) == most_unexplained:
            break
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("target", choices=dict(judged_pairs()))
    parser.add_argument("operators", nargs="*", help="by default, all that the target has")
    parser.add_argument("--count", type=int, default=200, help="equal answers to get for each operator")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32))
    parser.add_argument("--processor", help="one that QEMU knows")
    options = parser.parse_args()

    print(f"seed {options.seed}")
    failed = False
    for operator in options.operators or [name for target, name in judged_pairs() if target == options.target]:
        tally = sweep(options.target, operator, options.count, options.seed, options.processor)
        print(*tally.unexplained, f"{operator} on {options.target}: {tally}", sep="\n\n", flush=True)
        failed |= bool(tally.unexplained) or tally.equal < options.count
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
