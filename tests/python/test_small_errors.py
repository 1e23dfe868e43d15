"""Errors that are no larger than a few roundings to 16 bits."""

from functools import partial

import narrow_kernels as kernels
import pytest
from narrow_kernels import BF16, F16

import test_ops

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ATTENTIONS = ["flash", "scaled queries", "rounded sum", "eager"]


def attention(**keys):
    return test_ops.case("FLASH_ATTN_EXT", dtype=BF16, hsk=64, hsv=64, nh=1, causal=True, **keys)


def product(dtype, k):
    case = test_ops.case("MUL_MAT", dtype=dtype, m=48, n=32, k=k)
    return partial(kernels.product, dtype=dtype), ["whole", "split k"], case, dtype, [True]


# What makes a kernel, its forms, the case, the contract, and the bugs.
ROWS = {
    "attention's scale": (
        kernels.attention,
        ATTENTIONS,
        attention(kv=4096, nb=128),
        BF16,
        ["scale"],
    ),
    "causal mask": (
        kernels.attention,
        ATTENTIONS,
        attention(kv=16384),
        BF16,
        ["sees more", "sees less"],
    ),
    "window": (
        kernels.attention,
        ATTENTIONS,
        attention(kv=4096, window=2048),
        BF16,
        ["wide window"],
    ),
    "short bf16 product": product(BF16, 256),
    "long bf16 product": product(BF16, 4096),
    "short f16 product": product(F16, 1024),
    "long f16 product": product(F16, 4096),
    "delta net": (
        kernels.delta_net,
        [1, 16, 64],
        test_ops.case("GATED_DELTA_NET", head_count=2, head_size=32, n_seq_tokens=128),
        "bf16",
        ["larger", "smaller"],
    ),
}


@pytest.mark.parametrize("row", ROWS)
def test_each_right_form_passes_and_each_bug_fails(row):
    make, forms, case, contract, bugs = ROWS[row]
    for form in forms:
        test_ops.check(make(form), case, contract, seed=1)
        for bug in bugs:
            with pytest.raises(AssertionError, match="replay"):
                test_ops.check(make(form, bug=bug), case, contract, seed=1)


def test_a_truncating_product_is_called_too_small():
    make, _, case, contract, _ = ROWS["short bf16 product"]
    with pytest.raises(AssertionError, match=r"too small by a common factor of 0\.997"):
        test_ops.check(make("whole", bug=True), case, contract, seed=1)


def test_a_record_gives_its_resolution_only_if_that_is_coarser_than_a_percent():
    case = test_ops.case("GATED_DELTA_NET", head_count=1, head_size=32, n_seq_tokens=5)
    right = kernels.delta_net(16)
    (record,) = test_ops.check(right, case, "bf16", seed=1, data="uniform")
    assert record["resolution"] > 0.01

    def coarse(*inputs):
        return tuple(output * (1.01 + record["resolution"]) for output in right(*inputs))

    with pytest.raises(AssertionError):
        test_ops.check(coarse, case, "bf16", seed=1, data="uniform")
    assert "resolution" not in test_ops.check(kernels.chunked_delta_net(16), case, seed=1)[0]
