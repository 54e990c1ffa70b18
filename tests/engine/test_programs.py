"""A model's replayed program gives what its layers' instructions give, whatever ran before or runs beside it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import QTensor, Quant
from acl_ref.engine import earning, job, line_stage, tables
from acl_ref.models import groups, memory, movements, program
from acl_ref.models.graph import Arithmetic, Layer, TensorInfo
from acl_ref.models.program import Program

from .engine_helpers import canonical, without_shortcuts

threadpoolctl = pytest.importorskip("threadpoolctl", reason="needs the tflite or the onnx extra")


class Network:
    """Builds a program of int8 layers, with random weights."""

    def __init__(self, shape, per_channel=True):
        self.rng, self.per_channel, self.layers = np.random.default_rng(0), per_channel, []
        self.input = TensorInfo(0, "x", shape, np.dtype(np.int8), Quant("QASYMM8_SIGNED", 1, -5))

    def _add(self, work, inputs, shape, quant):
        output = TensorInfo(len(self.layers) + 1, "", shape, np.dtype(np.int8), quant)
        self.layers.append(Layer(len(self.layers), "LAYER", tuple(inputs), (output,), work))
        return output

    def call(self, operator, operands, *inputs, **options):
        work = Arithmetic(operator, operands, options)
        result = getattr(acl, operator)(**work.arguments([info.holding(info.placeholder()) for info in inputs]))
        return self._add(work, inputs, result.shape, result.quant)

    def weighted(self, operator, x, shape, zero_point, **options):
        axis = 2 if operator == "depthwise_conv2d" else 0
        scale = self.rng.uniform(0.7, 1.3, shape[axis]) / 75 / np.sqrt(np.prod(shape) / shape[axis])
        quant = Quant("QSYMM8_PER_CHANNEL", scale, axis=axis) if self.per_channel else Quant("QSYMM8", scale[0])
        weights = QTensor(self.rng.integers(-127, 128, shape), quant).prepared()
        options |= {"bias": self.rng.integers(-999, 999, shape[axis]), "quant": Quant("QASYMM8_SIGNED", 1, zero_point)}
        return self.call(operator, ("x",), x, weights=weights, **options)

    def move(self, movement, x):
        return self._add(movement, [x], movement.move(x.placeholder()[None])[0].shape[1:], x.quant)

    def inputs(self, count):
        return {0: self.rng.integers(-128, 128, (count, *self.input.shape), np.int8)}


def small_cnn(per_channel=True, side=12):
    net = Network((1, side, side, 3), per_channel)
    x = net.weighted("conv2d", net.input, (8, 3, 3, 3), -128, padding="same", activation="relu")
    x = branch = net.weighted("depthwise_conv2d", x, (3, 3, 8), 7, padding=1, stride=2)
    x = net.weighted("conv2d", x, (20, 1, 1, 8), -20)
    x = middle = net.weighted("depthwise_conv2d", x, (3, 3, 40), 3, padding=1)
    x = net.weighted("conv2d", x, (8, 3, 3, 20), 11, padding=2, dilation=2, groups=2)
    x = net.weighted("deconv2d", x, (8, 3, 3, 8), -3, padding=1)
    x = net.call("add", ("a", "b"), x, branch)
    x = net.move(movements.transpose((0, 2, 1, 3)), x)
    x = net.move(movements.pad(x.shape, [(0, 0), (1, 0), (0, 1), (0, 0)], -3), x)
    x = net.call("concatenate", "tensors", x, net.call("activation", ("x",), x, function="relu"), axis=3)
    x = net.call("pool2d", ("x",), net.move(movements.transpose((0, 2, 1, 3)), x), kind="avg", size=2)
    x = net.weighted("conv2d", net.move(movements.transpose((0, 3, 1, 2)), x), (5, 2, 2, side // 2), 0)
    x = net.weighted("fully_connected", x, (9, int(np.prod(x.shape))), 2)
    return net, [net.weighted("fully_connected", x, (30, 9), 0), middle]


def by_instructions(planned, inputs):
    with without_shortcuts():
        return canonical(list(planned.run(inputs).values()))


@pytest.mark.parametrize("target", ["litert", "neon"])
@pytest.mark.parametrize("per_channel", [True, False])
@pytest.mark.parametrize("count", [1, 3])
def test_every_run_from_the_first_until_all_shortcuts_are_earned(target, per_channel, count, monkeypatch):
    monkeypatch.setattr(earning, "_CALL_OVERHEAD", 20_000)
    net, outputs = small_cnn(per_channel)
    planned = Program(net.layers, outputs, {}, target)
    assert not planned.refusals
    inputs = [net.inputs(count) for _ in range(11)]
    results = [list(planned.run(each).values()) for each in inputs]
    assert len(np.unique(results[-1][0])) > 10
    assert [canonical(result) for result in results] == [by_instructions(planned, each) for each in inputs]


@pytest.mark.parametrize("most_bytes", [1 << 26, 1000])
def test_large_layers_in_blocks_on_threads_whether_recorded_or_not(most_bytes, monkeypatch):
    monkeypatch.setattr(earning, "_CALL_OVERHEAD", 1 << 21)
    monkeypatch.setattr(program, "_MOST_BYTES", most_bytes)
    with acl.tuning(threads=3, block=700):
        net, outputs = small_cnn(side=20)
        planned = Program(net.layers, outputs, {}, "litert")
        for inputs in (net.inputs(2), net.inputs(2)):
            assert canonical(list(planned.run(inputs).values())) == by_instructions(planned, inputs)


@pytest.mark.parametrize("threads", [2, 3])
def test_heavy_layers_are_cut_up_for_threads(threads, monkeypatch):
    monkeypatch.setattr(earning, "_CALL_OVERHEAD", 1 << 21)
    monkeypatch.setattr(job, "_PRODUCTS_WORTH_THREADS", 0)
    net, outputs = small_cnn()
    planned, inputs = Program(net.layers, outputs, {}, "neon"), net.inputs(1)
    with acl.tuning(threads=threads):
        assert canonical(list(planned.run(inputs).values())) == by_instructions(planned, inputs)


def test_every_layer_s_output_is_in_its_stored_type(monkeypatch):
    monkeypatch.setattr(earning, "_CALL_OVERHEAD", 1 << 21)
    net, outputs = small_cnn()
    planned, known = Program(net.layers, outputs, {}, "litert"), net.inputs(1)
    expected = dict(known)
    planned.run_every_layer(known)
    with without_shortcuts():
        for layer in net.layers:
            planned.run_layer(layer, expected)
    assert canonical([known[number] for number in expected]) == canonical(list(expected.values()))


def test_without_shortcuts_no_thread_takes_one_that_was_earned_before(monkeypatch):
    monkeypatch.setattr(earning, "_CALL_OVERHEAD", 1 << 21)
    net, outputs = small_cnn()
    planned, inputs = Program(net.layers, outputs, {}, "litert"), net.inputs(40)

    def run_groups():
        groups.for_each(lambda group: planned.run({0: inputs[0][group]}), 40, 1 << 18)

    taken = []
    for shortcut in (line_stage.LineStage, tables.Lookup):
        store = shortcut.store
        monkeypatch.setattr(shortcut, "store", lambda *args, store=store: taken.append(store) or store(*args))
    with acl.tuning(threads=2):
        run_groups()
        assert len(set(taken)) == 2
        taken.clear()
        with without_shortcuts():
            run_groups()
    assert not taken


def test_threads_that_share_a_program_get_their_own_results():
    net, outputs = small_cnn()
    planned, inputs = Program(net.layers, outputs, {}, "litert"), [net.inputs(1) for _ in range(6)]
    expected = [by_instructions(planned, each) for each in inputs]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda each: canonical(list(planned.run(each).values())), inputs * 8)) == expected * 8


def blas_threads():
    return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    """The workers of `pytest -n` start with one, and then no thread could be lost.

    The limit is set by a thread that then ends, since threadpoolctl ignores all others while that one lives.
    """
    with ThreadPoolExecutor(1) as pool:
        limits = pool.submit(threadpoolctl.threadpool_limits, 2, "blas").result()
    yield
    limits.restore_original_limits()


def test_overlapping_runs_leave_blas_its_threads(two_blas_threads):
    """The first to start is also the first to end, which is the order that nested contexts get wrong."""
    first_started, second_started, first_ended = (threading.Event() for _ in range(3))
    before, during = blas_threads(), []

    def run(started, may_end):
        def work(_):
            during.append(blas_threads())
            started.set()
            may_end.wait(10)

        with acl.tuning(threads=1):
            groups.for_each(work, 2, 1 << 18)

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(run, first_started, second_started)
        first_started.wait(10)
        second = pool.submit(run, second_started, first_ended)
        first.result()
        first_ended.set()
        second.result()
        assert blas_threads() == before
    assert during == [{1} if before else set()] * 2


@pytest.fixture
def pad_and_relus():
    """A small file whose layers have 2**28 elements each."""
    pytest.importorskip("tflite", reason="needs the tflite extra")
    from acl_ref.backends.tflite_writer import Graph
    from tests.models.model_helpers import Q, load

    graph, shape = Graph(), (1, 2**14, 2**14, 1)
    amounts = graph.constant(np.array([[0, 0], [0, 2**14 - 1], [0, 2**14 - 1], [0, 0]], np.int32))
    x = graph.operator("PAD", [graph.input((1, 1, 1, 1), Q), amounts], shape, Q)
    for _ in range(40):
        x = graph.operator("RELU", [x], shape, Q)
    return load(graph.finish(x))


def test_a_model_that_cannot_fit_is_refused_before_it_starts(pad_and_relus, monkeypatch):
    x = np.zeros((1, 1, 1, 1), np.int8)
    for run in (pad_and_relus.run, pad_and_relus.run_partly, pad_and_relus.calls):
        with pytest.raises(acl.BadValueError, match=r"need 10\.25 GiB at once, but must need at most 8\.00 GiB"):
            run(x)
    with pytest.raises(acl.BadValueError, match="all the memory that this process can have"):
        pad_and_relus.predict(np.broadcast_to(x, (10**6, 1, 1, 1)))
    monkeypatch.setattr(memory, "process_limit", lambda: 2**29)
    with pytest.raises(acl.BadValueError, match=r"need 0\.75 GiB at once"):  # two tensors at a time, and the result
        pad_and_relus.predict(x)


def test_a_layer_whose_sums_are_too_large_for_float32_gets_stored_values(monkeypatch):
    monkeypatch.setattr(earning, "_CALL_OVERHEAD", 1 << 21)
    net = Network((1, 4), per_channel=False)
    wide = net.weighted("fully_connected", net.input, (3000, 4), -9)
    output = net.weighted("fully_connected", wide, (8, 3000), 0)
    planned, inputs = Program(net.layers, [output], {}, "neon"), net.inputs(2)
    assert canonical(list(planned.run(inputs).values())) == by_instructions(planned, inputs)
