"""Right kernels that are built otherwise than ggml's CPU ones, as libraries and NPUs build them."""

import ml_dtypes
import numpy as np
import pytest
from narrow_kernels import chunked_delta_net

import test_ops

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

F32 = np.float32


def statuses(kernel, cases, contract="f32"):
    return {
        record["status"]
        for case in cases
        for record in test_ops.check(kernel, case, contract, seed=1, samples=2)
    }


def split_bf16(x):
    high = x.astype(ml_dtypes.bfloat16).astype(F32)
    return high + (x - high).astype(ml_dtypes.bfloat16).astype(F32)


DELTA_NETS = [
    f"GATED_DELTA_NET(head_count=2,head_size={size},n_seq_tokens={tokens})"
    for size, tokens in [(3, 70), (16, 5), (32, 64), (64, 129), (128, 300)]
]


@pytest.mark.parametrize("chunk", [16, 64, 256])
def test_a_delta_net_may_work_in_chunks(chunk):
    assert statuses(chunked_delta_net(chunk), DELTA_NETS) == {"pass"}


def test_only_its_contract_lets_a_delta_net_lose_precision():
    split = chunked_delta_net(16, lambda a, b: split_bf16(a) @ split_bf16(b))
    assert statuses(split, DELTA_NETS, "split-bf16") == {"pass"}
    coarse = chunked_delta_net(16, lambda a, b: a.astype(ml_dtypes.bfloat16).astype(F32) @ b)
    with pytest.raises(AssertionError, match="NMSE"):
        statuses(coarse, DELTA_NETS)
    with pytest.raises(AssertionError, match="NMSE"):
        statuses(chunked_delta_net(64), DELTA_NETS, "f32-token-by-token")


def normalize(x, eps):
    """As PyTorch's: the length is a tensor of the input's type."""
    wide = x.astype(F32)
    length = np.sqrt(np.sum(wide * wide, axis=-1, keepdims=True)).astype(x.dtype)
    return (wide / np.maximum(length, x.dtype.type(eps)).astype(F32)).astype(x.dtype)


@pytest.mark.parametrize("name", ["f16", "bf16"])
def test_a_length_may_be_stored_in_the_type_of_its_row(name):
    cases = test_ops.cases("L2_NORM", type=name, eps=1e-4)
    assert "pass" in statuses(normalize, cases, name)
    assert "pass" in statuses(normalize, cases)
    with pytest.raises(AssertionError, match="NMSE"):
        statuses(lambda x, eps: normalize(x, eps).astype(F32) * 1.02, cases)


def test_an_epsilon_that_vanishes_in_f16_is_no_excuse_for_nan():
    with pytest.raises(AssertionError, match="NaN"):
        statuses(normalize, test_ops.cases("L2_NORM", type="f16", eps=1e-12), "f16")


def rough_sigmoid(x):
    """With the largest errors of Hexagon's, which is cut off at -87."""
    true = 1 / (1 + np.exp(-x.astype(np.float64)))
    return np.where(x > -87, true * (1 + 2.5e-5 * np.sin(7 * x.astype(np.float64))), 0)


@pytest.mark.parametrize(
    ("op", "kernel"),
    [
        ("SIGMOID", rough_sigmoid),
        ("SILU", lambda x: x * rough_sigmoid(x)),
        ("GELU_QUICK", lambda x: x * rough_sigmoid(1.702 * x)),
        ("TANH", lambda x: 2 * rough_sigmoid(2 * x) - 1),
    ],
)
def test_a_fast_sigmoid_needs_its_contract(op, kernel):
    assert statuses(kernel, [f"{op}()"], "fast-math-and-sigmoid") == {"pass"}
    with pytest.raises(AssertionError, match="NMSE"):
        statuses(kernel, [f"{op}()"])
