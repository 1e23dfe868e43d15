"""On `sharp` data a long sum is right in any order, so a small error fails at any length."""

import numpy as np
import pytest

import test_ops

ORDERS = {
    "pairwise": lambda terms: terms.sum(-1, keepdims=True),
    "one by one": lambda terms: terms.cumsum(-1)[..., -1:],
}


def norm(total, x, eps):
    centred = x - total(x) / np.float32(x.shape[-1])
    return centred / np.sqrt(total(centred * centred) / np.float32(x.shape[-1]) + np.float32(eps))


def soft_max(total, x):
    terms = np.exp(x - x.max(-1, keepdims=True))
    return terms / total(terms)


def cross_entropy(total, x, labels):
    shifted = x - x.max(-1, keepdims=True)
    return total(labels * (np.log(total(np.exp(shifted))) - shifted)).mean(keepdims=True)


CASES = {
    "NORM(ne=[1048577,1,1,1])": lambda total, x, *_: norm(total, x, 1e-6),
    "SOFT_MAX(ne=[128256,2,1,1])": lambda total, x, *_: soft_max(total, x),
    "CROSS_ENTROPY_LOSS(ne=[128256,2,1,1])": cross_entropy,
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("case", CASES)
def test_any_order_passes_and_a_hundredth_of_a_percent_fails(case, order):
    def scaled(factor):
        return lambda *inputs: CASES[case](ORDERS[order], *inputs) * np.float32(factor)

    assert test_ops.check(scaled(1), case, seed=1)[-1]["data"] == "sharp"
    with pytest.raises(AssertionError):
        test_ops.check(scaled(1.0001), case, seed=1, data="sharp")
