from ..float_bounds import magnitudes, sum_bound


def float_bound(call):
    a, b = (magnitudes(call[name]).mT if call[f"transpose_{name}"] else magnitudes(call[name]) for name in "ab")
    return sum_bound(a @ b, a.shape[-1], call["a"].dtype)
