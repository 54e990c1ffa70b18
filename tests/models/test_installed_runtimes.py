"""The child process that runs the real runtimes gives each caller its own answer."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import acl_ref as acl
from acl_ref.backends import litert

from .model_helpers import require

UNIT = acl.Quant("QASYMM8_SIGNED", 1.0)
NUMBERS = list(range(-30, 30))


def doubling(number):
    x = acl.QTensor(np.full(3, number, np.int8), UNIT)
    return acl.Call(acl.add, x, x, target="litert")


def doubled(number):
    return int(litert.run(doubling(number))[0])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_forked_processes_get_their_own_answers_even_while_a_thread_is_asking():
    require("litert")
    assert doubled(1) == 2
    with ThreadPoolExecutor(2) as threads:
        from_threads = threads.map(doubled, NUMBERS)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            from_processes = pool.map_async(doubled, NUMBERS, chunksize=1).get(timeout=120)
        assert from_processes == list(from_threads) == [2 * number for number in NUMBERS]
    assert doubled(2) == 4
