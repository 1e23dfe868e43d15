"""Tensors of 16 and of 8 bits."""

import functools

import kernels
import ml_dtypes
import numpy as np
import pytest

import test_ops

OPS = ["RMS_NORM", "NORM", "L2_NORM", "RMS_NORM_MUL_ADD", "SOFT_MAX", "ROPE", "SILU"]
FP8 = {"fp8_e4m3": ml_dtypes.float8_e4m3fn, "fp8_e5m2": ml_dtypes.float8_e5m2}


def narrow_cases(op, name):
    return test_ops.cases(op, "quick", **{"type" if op in OPS else "type_Q": name})


@pytest.mark.filterwarnings("ignore:the kernel declines")
@pytest.mark.parametrize("name", ["f16", "bf16"])
@pytest.mark.parametrize("op", [*OPS, "FLASH_ATTN_EXT"])
def test_f32_arithmetic_passes_on_narrow_tensors(op, name):
    kernel = getattr(kernels, op.lower())
    records = [one for case in narrow_cases(op, name) for one in test_ops.check(kernel, case)]
    assert len(records) >= 3
    assert {one["status"] for one in records} == {"pass"}


@pytest.mark.parametrize("name", ["f16", "bf16"])
@pytest.mark.parametrize(
    "case",
    [
        "RMS_NORM(type={})",
        "SOFT_MAX(type={})",
        "ROPE(type={})",
        "FLASH_ATTN_EXT(hsk=64,hsv=64,nh=2,type_Q={})",
    ],
)
def test_two_bits_fewer_than_the_type_fail(case, name):
    case = test_ops.Case(case.format(name))
    kernel = getattr(kernels, case.op.lower())
    dropped_bits = {"f16": 13, "bf16": 16}[name] + 2

    @functools.wraps(kernel)
    def coarse(*inputs, **parameters):
        bits = np.ascontiguousarray(kernel(*inputs, **parameters), np.float32).view(np.uint32)
        return (bits + (1 << dropped_bits - 1) >> dropped_bits << dropped_bits).view(np.float32)

    assert test_ops.check(kernel, case)
    with pytest.raises(AssertionError, match="outputs wrong"):
        test_ops.check(coarse, case)


@pytest.mark.parametrize("name", FP8)
def test_fp8_codes_are_the_standard_ones(name):
    blocks = np.zeros((2, 132), np.uint8)
    blocks[:, :128] = np.arange(256).reshape(2, 128)
    blocks[:, 128:] = np.array([0.5], np.float32).view(np.uint8)
    codes, scales = test_ops.fp8_parts(blocks)
    standard = codes.view(FP8[name]).astype(np.float32) * scales
    finite = np.isfinite(standard)
    decoded = test_ops.decode(blocks, name)
    assert np.array_equal(decoded[finite], standard[finite])
    assert np.isnan(decoded[~finite]).all()


@pytest.mark.parametrize("name", FP8)
def test_fp8_weights_pass_and_a_wrong_scale_fails(name):
    def product(a, b, shift=0):
        codes, scales = test_ops.fp8_parts(a)
        weights = codes.view(FP8[name]).astype(np.float32)
        assert np.isfinite(weights).all()
        return b @ (weights * np.roll(scales, shift, -1).repeat(128, -1)).swapaxes(2, 3)

    case = f"MUL_MAT(type_a={name},m=17,n=3,k=384)"
    assert test_ops.check(product, case, samples=5)
    for profile in ("uniform", "exact", "hard"):
        with pytest.raises(AssertionError, match="NMSE"):
            test_ops.check(lambda a, b: product(a, b, 1), case, data=profile)


def test_a_product_in_halves_needs_the_f16_output_contract():
    def halves(a, b):
        return (kernels.wide(b) @ kernels.wide(a).swapaxes(2, 3)).astype(np.float16)

    case = "MUL_MAT(type_a=f16,type_b=f16,m=33,n=9,k=1025)"
    assert test_ops.check(halves, case, "f16-output", samples=5)
    with pytest.raises(AssertionError):
        test_ops.check(halves, case, "f16")


def test_decode_refuses_what_is_not_whole_blocks_of_bytes():
    with pytest.raises(ValueError, match="not whole q4_0 blocks"):
        test_ops.decode(np.zeros(19, np.uint8), "q4_0")
    with pytest.raises(ValueError, match="uint8"):
        test_ops.decode(np.zeros(18, np.float32), "q4_0")
