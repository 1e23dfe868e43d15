"""`assert_matches`, against a reference in PyTorch."""

from functools import partial

import pytest

import test_ops

torch = pytest.importorskip("torch")

import torch_kernels as kernels  # noqa: E402
from torch_kernels import BF16, F, randn  # noqa: E402

matches = partial(test_ops.assert_matches, seed=1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)


def failure_of(*arguments, **options):
    with pytest.raises(AssertionError) as failure:
        matches(*arguments, **options)
    return str(failure.value)


def long_attention(queries, keys):
    return randn(queries, 64, dtype=BF16), *randn(2, keys, 64, dtype=BF16)


def without_sums(*inputs, bug=None):
    return kernels.online_attention(*inputs, bug)[0]


def layer_norm(x):
    return F.layer_norm(x, x.shape[-1:])


# A kernel, its reference, the inputs, and a bug.
PAIRS = {
    "attention's scale": (
        without_sums,
        kernels.attention,
        lambda: long_attention(8, 4096),
        "scale",
    ),
    "attention's mask": (without_sums, kernels.attention, lambda: long_attention(8, 16384), "mask"),
    "paged attention": (kernels.paged_kernel, kernels.paged_attention, kernels.paged_inputs, "lse"),
    "experts": (kernels.experts_kernel, kernels.experts, kernels.experts_inputs, "gate"),
    "norm to fp8": (
        kernels.add_norm_fp8_kernel,
        kernels.add_norm_fp8,
        lambda: (*randn(2, 64, 128, dtype=BF16), randn(128, dtype=BF16)),
        "count",
    ),
    "fp8 product": (
        kernels.block_product_kernel,
        kernels.block_product,
        kernels.block_inputs,
        "cut",
    ),
    "cross entropy": (
        kernels.cross_entropy_kernel,
        kernels.cross_entropy,
        lambda: (randn(2, 128256), torch.tensor([5, 128255])),
        "factor",
    ),
    "layer norm": (kernels.layer_norm_kernel, layer_norm, lambda: (randn(1, 2**17),), "factor"),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_right_kernel_passes_and_a_subtle_bug_fails(name):
    kernel, reference, make_inputs, bug = PAIRS[name]
    inputs = make_inputs()
    records = matches(kernel, reference, *inputs)
    assert [one["data"] for one in records] == ["given", "exact", "hard"]
    assert records[0]["status"] == "pass"
    assert "replay: " in failure_of(partial(kernel, bug=bug), reference, *inputs)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, BF16])
def test_gradients_of_a_fused_attention(dtype):
    inputs = randn(3, 1, 2, 48, 32, dtype=dtype)
    matches(kernels.fused_attention, kernels.attention, *inputs, gradients=True)
    wrong = partial(kernels.fused_attention, bug=True)
    matches(wrong, kernels.attention, *inputs)
    assert "the gradient of input 1" in failure_of(
        wrong, kernels.attention, *inputs, gradients=True
    )


def test_a_backward_pass_may_lose_the_weights_that_underflow_f16():
    inputs = randn(3, 1, 4, 256, 64, dtype=torch.float16)
    kernel = kernels.StoredWeightsAttention.apply
    matches(kernel, kernels.attention, *inputs, gradients=True, data="hard")


def test_a_record_gives_the_share_of_outputs_where_the_reference_is_defined():
    x = torch.tensor([4.0, -1.0, 9.0, 2.0])
    (record,) = matches(lambda x: x.abs().sqrt(), torch.sqrt, x, data="given")
    assert record["judged_share"] == 0.75


def test_exact_data_finds_a_dropped_term():
    a, b = randn(8, 8192, dtype=BF16), randn(8192, 8, dtype=BF16)
    a[:, -1] = 0

    def dropping(a, b):
        return a[:, :-1] @ b[:-1]

    matches(dropping, torch.mm, a, b, data="given")
    assert "exact" in failure_of(dropping, torch.mm, a, b)


def test_a_message_names_the_output_and_where_it_is_wrong():
    def reference(x):
        return {"sum": x.sum(0), "twice": 2 * x}

    def kernel(x):
        twice = 2 * x
        twice[:, 6] += 1
        return {"twice": twice, "sum": x.sum(0)}

    text = failure_of(kernel, reference, randn(5, 7))
    assert "reference(float32[5,7])" in text
    assert "output['twice']" in text
    assert "5 of 35 outputs wrong, all in [:, 6]" in text


def test_a_message_names_a_common_factor():
    wrong = partial(kernels.layer_norm_kernel, bug=True)
    assert "too large by a common factor of 1.0001" in failure_of(wrong, layer_norm, randn(64, 64))


def test_a_replay_gives_the_same_record():
    x = randn(4, 33)
    first = matches(torch.sigmoid, torch.sigmoid, x, samples=2)[-1]
    assert first["replay"].endswith("seed=0x1, data='hard', sample=1")
    assert matches(torch.sigmoid, torch.sigmoid, x, data="hard", sample=1) == [first]


def test_a_caller_names_further_roundings():
    a, b = randn(2, 32, 32)

    def in_16_bits(a, b):
        return a.half().float() @ b.half().float()

    assert "NMSE" in failure_of(in_16_bits, torch.mm, a, b)
    matches(in_16_bits, torch.mm, a, b, rounds={"matmul": "tf32"})
    with pytest.raises(ValueError, match=r"no step 'exp'; .*it has mm"):
        matches(in_16_bits, torch.mm, a, b, rounds={"exp": BF16})


def test_masks_integers_and_listed_inputs_are_kept():
    mask = torch.zeros(4, 9).masked_fill(torch.rand(4, 9) < 0.3, -torch.inf)
    given = randn(4, 9), mask, torch.arange(4), torch.rand(4, 9), torch.rand(4, 9) + 0.1
    calls = []

    def reference(x, mask, rows, listed, positive):
        return (x + mask).softmax(-1)[rows] * listed * positive.log()

    def kernel(*inputs):
        calls.append([torch.equal(*pair) for pair in zip(inputs, given, strict=True)])
        assert inputs[-1].min() > 0
        return reference(*inputs)

    matches(kernel, reference, *given, keep=[3])
    assert calls == [[True] * 5, *[[False, True, True, True, False]] * 2]


def test_guard_bands_and_changed_inputs():
    x = randn(4, 16)[:, :9]

    def overrun(x):
        x.as_strided((1,), (1,), x.storage_offset() + 9).zero_()
        return x * 2

    def overread(x):
        return x * 2 + 0 * x.as_strided((1,), (1,), x.storage_offset() + 9)

    def doubled(x):
        return x * 2

    assert "wrote beside it, first at element 9" in failure_of(overrun, doubled, x)
    assert "NaN" in failure_of(overread, doubled, x)
    assert "changed it" in failure_of(lambda x: x.mul_(2), doubled, x)
    assert "is float16[4,9]" in failure_of(lambda x: (x * 2).half(), doubled, x)


def test_a_choice_may_go_either_way_at_a_near_tie():
    x, w = randn(256, 32, dtype=BF16), randn(32, 16, dtype=BF16)

    def reference(x, w):
        return (x @ w).topk(2).indices

    matches(lambda x, w: (x.float() @ w.float()).topk(2).indices, reference, x, w)
    assert "wrong" in failure_of(lambda x, w: (x @ w)[:, :-1].topk(2).indices, reference, x, w)


def test_a_quantizer_may_not_truncate():
    def reference(x):
        return ((x / (x.abs().amax() / 120)).round() + 3).clamp(-127, 127).to(torch.int8)

    def kernel(x, rounding=torch.round):
        return (rounding(x * (120 / x.abs().amax())) + 3).to(torch.int8)

    x = randn(64, 512)
    matches(kernel, reference, x)
    assert "wrong" in failure_of(partial(kernel, rounding=torch.trunc), reference, x)


def test_a_norm_may_scale_before_it_centres():
    def kernel(x):
        mean, rstd = x.mean(-1, True), (x.var(-1, False, True) + 1e-5).rsqrt()
        return x * rstd - mean * rstd

    matches(kernel, layer_norm, 100 + randn(16, 2, scale=0.01), data="given")


def test_a_module_with_state():
    layers = torch.nn.Conv1d(3, 8, 3), torch.nn.BatchNorm1d(8), torch.nn.ReLU()
    module = torch.nn.Sequential(*layers)
    matches(module, module, randn(4, 3, 20), gradients=True)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (lambda x: x * 2 if x.sum() > 0 else x, "with `item`"),
        (lambda x: x[x > 0], "with `index`"),
        (lambda x: torch.from_numpy(x.numpy() * 2), "with `numpy`"),
        (lambda x: F.dropout(x), "draws random numbers"),
        (lambda x: x.view(torch.int32), "reads the bits"),
        (lambda x: 3, "returns no tensor"),
    ],
)
def test_what_cannot_be_traced_is_refused(reference, message):
    with pytest.raises(ValueError, match=message):
        matches(reference, reference, randn(8))


def test_a_run_that_shows_nothing_is_no_pass():
    assert "no sample was conclusive" in failure_of(torch.sqrt, torch.sqrt, -torch.rand(8) - 1)


def test_a_sweep_counts_failures():
    x = randn(4, 64)
    right = test_ops.sweep(kernels.layer_norm_kernel, layer_norm, inputs=[x], samples=20, seed=1)
    assert (right.samples, right.failures) == (20, 0)
    wrong = partial(kernels.layer_norm_kernel, bug=True)
    assert "5 samples, 5 failed" in str(test_ops.sweep(wrong, layer_norm, inputs=[x], samples=5))
