"""Damage to a right output that has no cause in arithmetic. Each changes `values`, a flat array of integers."""

import numpy as np


def one_off_by_one(values, rng):
    values[rng.integers(values.size)] += rng.choice([-1, 1])


def a_few_off_by_one(values, rng):
    places = rng.integers(values.size, size=rng.integers(2, 6))
    values[places] += rng.choice([-1, 1], places.size)


def one_bit_flipped(values, rng):
    values[rng.integers(values.size)] ^= 1 << rng.integers(7)


def a_stretch_of_noise(values, rng):
    stretch = values[rng.integers(values.size) :][: rng.integers(1, 9)]
    stretch += rng.integers(-100, 100, stretch.size)


def all_the_same(values, rng):
    values[:] = rng.choice([0, 0, values[0], rng.integers(100)])


CORRUPTIONS = [one_off_by_one, a_few_off_by_one, one_bit_flipped, a_stretch_of_noise, all_the_same]


def corrupted(output, corruption, rng):
    values, limits = output.astype(np.int64).ravel(), np.iinfo(output.dtype)
    corruption(values, rng)
    return values.clip(limits.min, limits.max).astype(output.dtype).reshape(output.shape)
