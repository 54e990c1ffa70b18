"""A float output matches if a float32 sum of its own terms, in an order that real kernels use, could give it."""

import numpy as np
import pytest

import acl_ref as acl
from acl_ref import Call
from acl_ref.diagnosis.tolerance import float_bound

RNG = np.random.default_rng(0)


def from_the_left(terms, dtype=np.float32):
    return np.add.accumulate(terms, -1, dtype)[..., -1]


ORDERS = {
    "from the left": from_the_left,
    "from the right": lambda terms: from_the_left(terms[..., ::-1]),
    "in pairs": lambda terms: terms.sum(-1),
    "in four lanes": lambda terms: from_the_left(
        from_the_left(terms.reshape(*terms.shape[:-1], -1, 4).swapaxes(-1, -2))
    ),
    "rising, so that the partial sums are largest": lambda terms: from_the_left(np.sort(terms)),
    "in float64": lambda terms: terms.sum(-1, np.float64).astype(np.float32),
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("depth", [4, 64, 4096])
def test_any_order_of_a_float32_sum_matches(order, dtype, depth):
    x = (RNG.normal(0, 1, (7, depth)) * 10.0 ** RNG.integers(-3, 2, (7, 1))).astype(dtype)
    weights, bias = RNG.normal(0, 1, (9, depth)).astype(dtype), RNG.normal(0, 0.01, 9).astype(dtype)
    sums = ORDERS[order](x.astype(np.float32)[:, None] * weights.astype(np.float32)) + bias
    assert acl.diagnose(sums.astype(dtype), acl.fully_connected, x, weights, bias).matches
    assert acl.diagnose(
        sums.clip(0, 6).astype(dtype), acl.fully_connected, x, weights, bias, activation="relu6"
    ).matches


def test_long_sums_from_the_left_match():
    tenths = np.full((1, 4096), 0.1, np.float32)
    assert f"{from_the_left(tenths)[0]:.7g}" == "409.6158"
    assert acl.diagnose([from_the_left(tenths)], acl.fully_connected, tenths, np.ones_like(tenths)).matches

    image = np.full((1, 112, 112, 1), 0.1, np.float32)
    mean = from_the_left(image.ravel()) * np.float32(1 / image.size)
    assert abs(mean - 0.1) > 2**-15 * 0.1
    assert acl.diagnose(mean.reshape(1, 1, 1, 1), acl.pool2d, image, "avg").matches

    row = np.append(np.float32(0), np.full(50_000, -11.5, np.float32))
    shares = np.exp(row) / from_the_left(np.exp(row))
    assert abs(shares[0] - 1 / np.exp(row.astype(float)).sum()) > 2**-15
    assert acl.diagnose(shares, acl.softmax, row).matches


def test_a_small_element_gets_no_slack_from_a_large_one():
    call = Call("fully_connected", np.float32([[1e6, 1e6], [1, 1]]), np.ones((1, 2), np.float32))
    assert acl.diagnose([[2e6 + 0.125], [2]], call).matches
    assert acl.diagnose([[2e6], [2.001]], call).count == 1


def test_terms_that_are_zero_give_no_slack():
    x = np.zeros((1, 4096), np.float32)
    x[0, :2] = 1
    assert not acl.diagnose([[2.0001]], acl.fully_connected, x, np.ones_like(x)).matches


def test_a_clamped_result_must_be_the_bound_itself():
    call = Call("fully_connected", np.float32([[-1e6, 1e3]]), np.ones((1, 2), np.float32), activation="relu")
    assert not acl.diagnose([[1e-6]], call).matches


def test_zeros_are_not_the_softmax_of_near_equal_halves():
    x = RNG.normal(0, 0.01, 1000).astype(np.float16)
    diagnosis = acl.diagnose(np.zeros(1000, np.float16), acl.softmax, x)
    assert diagnosis.count == 1000
    assert "half-precision-sum" not in diagnosis.causes


def test_a_dropped_bias_shows_in_a_deep_half_precision_layer():
    x, weights = RNG.normal(0, 1, (4, 4096)).astype(np.float16), RNG.normal(0, 1 / 64, (16, 4096)).astype(np.float16)
    bias = RNG.normal(0.1, 0.01, 16).astype(np.float16)
    without_bias = (x.astype(float) @ weights.T.astype(float)).astype(np.float16)
    diagnosis = acl.diagnose(without_bias, acl.fully_connected, x, weights, bias)
    assert (diagnosis.count, diagnosis.causes[0]) == (64, "bias-dropped")


def test_a_sum_kept_in_half_precision_is_a_mismatch_with_that_cause():
    ones = np.ones((1, 4096), np.float16)
    stalled = from_the_left(ones, np.float16).reshape(1, 1)
    assert stalled == 2048
    assert acl.diagnose(stalled, acl.fully_connected, ones, ones).causes == ["half-precision-sum"]


def test_the_output_is_not_cast_before_it_is_compared():
    x = np.float32([1.0001, 2049, 1e5])
    assert acl.diagnose(x, acl.depth_convert, x, "F16").count == 3
    assert acl.diagnose(np.float64([1, 2048, np.inf]), acl.depth_convert, x, "F16").matches


def test_a_sum_that_is_not_finite_must_be_the_same():
    call = Call("fully_connected", np.float32([[np.inf, 1], [np.nan, 1]]), np.ones((1, 2), np.float32))
    assert acl.diagnose([[np.inf], [np.nan]], call).matches
    assert acl.diagnose([[3e38], [0.0]], call).count == 2


def test_a_given_tolerance_replaces_the_bound():
    call = Call("fully_connected", np.float32([[100, -100, 1]]), np.ones((1, 3), np.float32))
    assert acl.diagnose([[1.00002]], call).matches
    assert not acl.diagnose([[1.00002]], call, tolerance=0).matches
    assert acl.diagnose([[1.4]], call, tolerance=0.5).matches


def in_lanes(terms, lanes):
    return from_the_left(from_the_left(terms.reshape(*terms.shape[:-1], -1, lanes).swapaxes(-1, -2)))


REAL_ORDERS = [
    from_the_left,
    lambda terms: from_the_left(terms[..., ::-1]),
    lambda terms: terms.sum(-1),
    lambda terms: from_the_left(from_the_left(terms.reshape(*terms.shape[:-1], 4, -1))),
    *[lambda terms, lanes=lanes: in_lanes(terms, lanes) for lanes in (2, 4, 8, 16)],
]
HARD_DATA = {
    "noise": lambda n, rng: rng.normal(0, 1, n),
    "after a relu": lambda n, rng: rng.normal(0, 1, n).clip(0),
    "constant": lambda n, rng: np.full(n, rng.uniform(0.1, 1)),
    "a ramp through zero": lambda n, rng: np.linspace(-1, 1, n) * rng.uniform(0.1, 1),
    "two flat parts that cancel": lambda n, rng: np.where(np.arange(n) < n // 4, 3, -1) * rng.uniform(0.1, 1),
    "stripes that cancel": lambda n, rng: np.where(np.arange(n) % 4, -1, 3) * rng.uniform(0.1, 1),
    "two values at random": lambda n, rng: np.where(rng.random(n) < 0.25, 3, -1) * rng.uniform(0.1, 1),
    "one large term first": lambda n, rng: np.append(1e4, rng.uniform(0, 1e-3, n - 1)),
}


@pytest.mark.parametrize("data", HARD_DATA)
@pytest.mark.parametrize("side", [8, 32, 48, 256])
def test_every_real_order_of_a_long_sum_matches(data, side):
    rng = np.random.default_rng(side)
    rows = np.float32([HARD_DATA[data](side * side, rng) for _ in range(4)])
    sums = np.float32([order(rows) for order in REAL_ORDERS])
    repeated = np.tile(rows, (len(REAL_ORDERS), 1))
    means = sums.ravel() / np.float32(side * side)
    assert acl.diagnose(sums.reshape(-1, 1), acl.fully_connected, repeated, np.ones_like(rows[:1])).matches
    assert acl.diagnose(means, acl.mean, repeated, 1).matches
    assert acl.diagnose(means.reshape(-1, 1, 1, 1), acl.pool2d, repeated.reshape(-1, side, side, 1), "avg").matches


@pytest.mark.parametrize("wrong", [np.zeros_like, np.negative])
@pytest.mark.parametrize(("operator", "argument"), [("pool2d", "avg"), ("mean", (1, 2))])
def test_the_bound_of_a_global_average_is_narrower_than_its_values(operator, argument, wrong):
    x = np.random.default_rng(1).standard_normal((1, 512, 512, 16), np.float32)
    call = Call(operator, x, argument)
    right = x.mean((1, 2), np.float64).astype(np.float32).reshape(call.plan().output.shape)
    bound = float_bound(call)
    assert not bound.excludes(right).any()
    assert bound.excludes(wrong(right)).sum() >= 15


def test_zeros_do_not_match_a_sum_of_millions_of_terms():
    x = np.random.default_rng(2).standard_normal((1, 2**22), np.float32)
    assert float_bound(Call("mean", x, 1, target="litert")).excludes(np.float32([0])).all()


def test_a_deep_layer_that_is_two_percent_low_or_has_rounded_weights_is_a_mismatch():
    rng = np.random.default_rng(3)
    x, weights = rng.standard_normal((1, 25088), np.float32), rng.normal(0, 0.01, (16, 25088)).astype(np.float32)
    step = np.abs(weights).max() / 127
    call = Call("fully_connected", x, weights)
    assert acl.diagnose(from_the_left(x * weights)[None], call).matches
    assert acl.diagnose(0.98 * (x @ weights.T), call).count >= 12
    assert acl.diagnose(x @ (np.rint(weights / step) * step).T, call).count >= 10
