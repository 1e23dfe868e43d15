"""Arrays other than NumPy's."""

import array_api_strict as xp
import dlpack_only
import pytest

import test_ops


def test_any_library_gets_its_own_arrays_through_dlpack():
    def rms_norm(x, eps):
        return x / xp.sqrt(xp.mean(x * x, axis=-1, keepdims=True) + eps)

    assert test_ops.check(rms_norm, "RMS_NORM(v=1)", arrays="array_api_strict")
    with pytest.raises(AssertionError, match="NMSE"):
        test_ops.check(xp.tanh, "RMS_NORM(v=1)", arrays="array_api_strict")


def test_bf16_goes_both_ways_through_dlpack():
    def negate(x):
        return dlpack_only.Array(-x.values)

    assert test_ops.check(negate, "NEG(type=bf16,v=1)", arrays="dlpack_only")
    with pytest.raises(AssertionError, match="NMSE"):
        test_ops.check(negate, "ABS(type=bf16)", arrays="dlpack_only")


def test_a_type_that_the_library_lacks_is_declined():
    with pytest.raises(test_ops.Unsupported, match="array_api_strict cannot take"):
        test_ops.sweep(xp.abs, "ABS(type=bf16)", arrays="array_api_strict")


@pytest.mark.parametrize("name", ["f32", "f16", "bf16"])
def test_jax_gets_each_type_and_declines_views_with_gaps(name):
    jnp = pytest.importorskip("jax.numpy")

    def absolute(x):
        assert x.dtype == {"f32": jnp.float32, "f16": jnp.float16, "bf16": jnp.bfloat16}[name]
        return jnp.abs(x)

    assert test_ops.check(absolute, f"ABS(type={name})", arrays="jax.numpy")
    with pytest.raises(test_ops.Unsupported, match="cannot take"):
        test_ops.sweep(absolute, f"ABS(type={name},v=1)", arrays="jax.numpy")


@pytest.fixture(params=["cpu", "cuda"])
def on_torch(request):
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch, {"arrays": "torch", "device": request.param}


@pytest.mark.parametrize("name", ["f32", "f16", "bf16"])
def test_torch_gets_the_types_and_strides_of_the_case(on_torch, name):
    torch, options = on_torch

    def rms_norm(x, eps):
        assert x.stride() == (1280, 320, 64, 1)
        assert x.dtype == {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}[name]
        return (x.float() * torch.rsqrt(x.float().square().mean(-1, True) + eps)).to(x.dtype)

    assert test_ops.check(rms_norm, f"RMS_NORM(type={name},v=1)", **options)


def test_torch_gets_guard_bands(on_torch):
    torch, options = on_torch

    def overruns(x, out):
        torch.abs(x, out=out)
        out.as_strided((out.numel() + 1,), (1,))[-1] = 0

    assert test_ops.check(torch.abs, "ABS()", **options)
    with pytest.raises(AssertionError, match="wrote past the end"):
        test_ops.check(overruns, "ABS()", **options)


@pytest.mark.parametrize("name", ["f32", "f16", "bf16"])
@pytest.mark.parametrize(
    "op", ["SOFTPLUS", "SILU", "SIGMOID", "TANH", "ELU", "HARDSWISH", "HARDSIGMOID", "GELU"]
)
def test_the_activations_of_torch_pass(on_torch, op, name):
    torch, options = on_torch
    function = getattr(torch.nn.functional, op.lower())
    form = {"approximate": "tanh"} if op == "GELU" else {}
    assert test_ops.check(lambda x: function(x, **form), f"{op}(type={name})", seed=1, **options)


@pytest.mark.parametrize("k", [64, 256, 1024, 4096])
def test_the_hint_for_a_bf16_product_is_the_same_at_each_size(on_torch, k):
    torch, options = on_torch

    def linear(a, b):
        return torch.nn.functional.linear(b.bfloat16(), a[0, 0]).float()

    with pytest.raises(AssertionError, match="within the looser 'bf16-output'"):
        test_ops.check(linear, f"MUL_MAT(type_a=bf16,m=64,n=16,k={k})", seed=1, **options)
