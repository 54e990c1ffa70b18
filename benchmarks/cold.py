"""Prints the seconds that each of a workload's first calls takes in this new process: cold.py WORKLOAD CONTENDER."""

import sys
import time
import timeit
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "examples"))

import workloads

name, contender = sys.argv[1:]
call = workloads.LARGE[name]()
function = call.run
if contender != "acl_ref":
    from timing import REFERENCES

    function = REFERENCES[contender](call)
time.sleep(0.2)  # BLAS's threads spin for a while after they start
print(*timeit.repeat(function, repeat=6, number=1))
