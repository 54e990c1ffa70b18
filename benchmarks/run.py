"""Times acl_ref beside other implementations, and prints Markdown tables. docs/speed.md explains the method."""

import argparse

from command_suites import commands, startup
from model_suites import models, onnx_models, streams
from operator_suites import operators, scale, small, sweep, targets

_SUITES = (operators, small, models, streams, onnx_models, targets, sweep, scale, startup, commands)
SUITES = {suite.__name__: suite for suite in _SUITES}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="any of " + ", ".join(SUITES))
    parser.add_argument("--only", default="", help="time only workloads whose name has this text")
    options = parser.parse_args()
    if unknown := set(options.suites) - SUITES.keys():
        parser.error(f"no suite {', '.join(unknown)}; there are {', '.join(SUITES)}")
    for suite in options.suites or SUITES:
        print(f"\n## {suite}\n\n{SUITES[suite].__doc__}\n")
        SUITES[suite](options.only)
