"""Puts fresh edge cases to a target's judge, and counts what came of them.

python -m tests.judges.live TARGET [OPERATOR ...] [--count N] [--seed N] [--processor cortex-a53]
"""

import argparse
import secrets
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

import acl_ref as acl
from tests.real_acl.runner import Crashed

from .compare import ask
from .entries import judged_pairs, runtime_for

_DRAWS_FOR_EACH_ANSWER = 50


@dataclass
class Tally:
    equal: int = 0
    defects: Counter = field(default_factory=Counter)
    refused: int = 0
    crashed: int = 0
    unexplained: list = field(default_factory=list)

    def judge(self, call, processor=None):
        try:
            defects = ask(call, processor).defects
        except Crashed:
            self.crashed += 1
        except NotImplementedError:
            self.refused += 1
        except AssertionError as mismatch:
            self.unexplained.append(str(mismatch))
        else:
            self.equal += not defects
            self.defects.update(defects[:1])

    def __str__(self):
        names = "".join(f"\n    {count} {name}" for name, count in sorted(self.defects.items()))
        return (
            f"{self.equal} equal, {self.defects.total()} with a listed defect, {self.refused} refused, "
            f"{self.crashed} crashed, {len(self.unexplained)} unexplained{names}"
        )


def sweep(target, operator, wanted, seed, processor=None, most_unexplained=5):
    """Until `wanted` answers are equal. Calls of rows that another target's judge verifies are passed over."""
    tally = Tally()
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
