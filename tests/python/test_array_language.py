"""Cases, contracts and messages in the words of NumPy and PyTorch."""

import numpy as np
import pytest
from narrow_kernels import BF16, F32, attention

import test_ops


def test_a_case_takes_a_shape_in_the_order_of_an_array_and_a_dtype():
    case = test_ops.case("rms_norm", shape=(3, 64), dtype=np.float16, eps=0.25)
    assert case.parameters["ne"] == [64, 3, 1, 1]
    assert (case.parameters["type"], case.parameters["eps"]) == ("f16", 0.25)
    assert test_ops.case("RMS_NORM", ne=[64, 3], type="float16", eps=0.25) == case
    product = test_ops.case("MUL_MAT", dtype=BF16, type_b=np.dtype(F32)).parameters
    assert (product["type_a"], product["type_b"]) == ("bf16", "f32")
    assert {one.parameters["type"] for one in test_ops.cases("SUM_ROWS", dtype=BF16)} == {"bf16"}


def test_the_dtypes_of_pytorch_are_taken_too():
    torch = pytest.importorskip("torch")
    case = test_ops.case("SILU", shape=torch.Size([5, 7]), dtype=torch.bfloat16)
    assert test_ops.check(torch.nn.functional.silu, case, arrays="torch", seed=1)


@pytest.mark.parametrize(
    ("op", "keys", "message"),
    [
        ("RMS_NORM", {"dtype": np.float64}, "no type for float64"),
        ("RMS_NORM", {"shape": (1, 2, 3, 4, 5)}, "should have 4 numbers"),
        ("RMS_NORM", {"epsilon": 1}, "epsilon"),
        ("MUL_MAT", {"shape": (2, 3)}, "takes no shape"),
        ("ROLL", {"dtype": F32}, "no key for a float type"),
        ("FLASH_ATTN_EXT", {"window": 8}, "window needs causal=1"),
        ("FLASH_ATTN_EXT", {"causal": True, "kv": 4, "nb": 8}, "kv at least nb"),
    ],
)
def test_a_bad_argument_is_named(op, keys, message):
    with pytest.raises(ValueError, match=message):
        test_ops.case(op, **keys)


def test_a_wrong_output_is_named_by_its_index_in_the_array():
    def negate(x):
        out = -x
        out[0, 1, 2, 5] += 1
        return out

    with pytest.raises(AssertionError, match=r"\[0, 1, 2, 5\]  got"):
        test_ops.check(negate, test_ops.case("NEG", shape=(2, 3, 8)), seed=1)


def test_a_causal_kernel_may_take_the_mask_or_leave_it():
    case = test_ops.case("FLASH_ATTN_EXT", hsk=32, hsv=32, nh=1, kv=5, nb=3, causal=True, window=2)
    masks = []

    def with_mask(q, k, v, mask, *, scale):
        masks.append(mask[0, 0] == 0)
        return attention("flash")(q, k, v, scale, causal=True, window=2)

    test_ops.check(with_mask, case, BF16, seed=1)
    assert masks[-1].astype(int).tolist() == [[0, 1, 1, 0, 0], [0, 0, 1, 1, 0], [0, 0, 0, 1, 1]]
    with pytest.raises(TypeError, match="mask"):
        test_ops.check(attention("flash"), "FLASH_ATTN_EXT()", BF16)


@pytest.mark.parametrize("weights", ["fp8_e4m3", "bf16"])
def test_a_product_takes_fp8_activations(weights):
    case = test_ops.case("MUL_MAT", type_a=weights, type_b="float8_e4m3fn", m=9, n=5, k=256)

    def scaled(factor):
        def kernel(a, b, *, type_a, type_b):
            return test_ops.decode(b, type_b) @ test_ops.decode(a, type_a).mT * F32(factor)

        return kernel

    assert {one["status"] for one in test_ops.check(scaled(1), case, seed=1)} == {"pass"}
    with pytest.raises(AssertionError):
        test_ops.check(scaled(1.001), case, seed=1)


def test_cross_entropy_has_a_16_bit_form():
    def loss(logits, labels):
        shifted = logits.astype(F32) - logits.max(-1, keepdims=True)
        logarithms = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
        return -(labels.astype(F32) * logarithms).sum(-1).mean(keepdims=True)

    case = test_ops.case("CROSS_ENTROPY_LOSS", shape=(6, 300), dtype=BF16)
    assert {one["status"] for one in test_ops.check(loss, case, seed=1)} == {"pass"}
    with pytest.raises(AssertionError):
        test_ops.check(lambda *inputs: loss(*inputs) * 1.02, case, seed=1)


def test_a_record_has_only_the_fields_of_its_type():
    (record,) = test_ops.check(np.negative, "NEG()", data="uniform", seed=1)
    assert test_ops.Result.__required_keys__ <= set(record) <= set(test_ops.Result.__annotations__)
    swept = test_ops.sweep(np.negative, "NEG()", samples=3, seed=1).record
    assert test_ops.SweepRecord.__required_keys__ <= set(swept)
