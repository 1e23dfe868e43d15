"""Kernels in Triton and PyTorch on a GPU, under test: run `pytest examples/test_triton.py`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

import test_ops

if TYPE_CHECKING:
    import torch
    import triton
    import triton.language as tl
else:
    torch = pytest.importorskip("torch")
    triton = pytest.importorskip("triton")
    tl = pytest.importorskip("triton.language")

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
check = partial(test_ops.check, arrays="torch", device="cuda")

BLOCK = 1024
TILE = 32


@triton.jit
def _soft_max(
    x: tl.tensor, y: tl.tensor, width: tl.tensor, scale: tl.tensor, block: tl.constexpr
) -> None:
    start = tl.program_id(0).to(tl.int64) * width
    lanes = tl.arange(0, block)
    peaks = tl.full([block], -float("inf"), tl.float32)
    for at in range(0, width, block):
        inside = at + lanes < width
        logits = tl.load(x + start + at + lanes, inside) * scale
        peaks = tl.maximum(peaks, tl.where(inside, logits, -float("inf")))
    peak = tl.max(peaks)
    sums = tl.zeros([block], tl.float32)
    for at in range(0, width, block):
        inside = at + lanes < width
        logits = tl.load(x + start + at + lanes, inside) * scale
        sums += tl.where(inside, tl.exp(logits - peak), 0)
    total = tl.sum(sums)
    for at in range(0, width, block):
        inside = at + lanes < width
        logits = tl.load(x + start + at + lanes, inside) * scale
        # A row of -inf gives zeros.
        share = tl.where(peak > -float("inf"), tl.exp(logits - peak) / total, 0)
        tl.store(y + start + at + lanes, share, inside)


def soft_max(x: Any, mask: Any, sinks: Any, scale: float, out: Any) -> None:
    if mask is not None or sinks is not None:
        raise test_ops.Unsupported("no masks or sinks")
    width = x.shape[-1]
    _soft_max[(x.numel() // width,)](x, out, width, scale, BLOCK)


@triton.jit
def _rms_norm(
    x: tl.tensor,
    y: tl.tensor,
    width: tl.tensor,
    summed: tl.tensor,
    eps: tl.tensor,
    sums_type: tl.constexpr,
    block: tl.constexpr,
) -> None:
    start = tl.program_id(0).to(tl.int64) * width
    lanes = tl.arange(0, block)
    squares = tl.zeros([block], sums_type)
    for at in range(0, summed, block):
        values = tl.load(x + start + at + lanes, at + lanes < summed, 0).to(tl.float32)
        squares += (values * values).to(sums_type)
    scale = tl.rsqrt(tl.sum(squares.to(tl.float32)) / width + eps)
    for at in range(0, width, block):
        inside = at + lanes < width
        tl.store(y + start + at + lanes, tl.load(x + start + at + lanes, inside) * scale, inside)


def rms_norm(x: Any, eps: float, *, bug: str = "") -> Any:
    x = x.contiguous()
    y, width = torch.empty_like(x), x.shape[-1]
    summed = width - width % 4 if bug == "tail" else width
    sums_type = tl.float16 if bug == "precision" else tl.float32
    _rms_norm[(x.numel() // width,)](x, y, width, summed, eps, sums_type, BLOCK)
    return y


@triton.jit
def _mul_mat(
    a: tl.tensor,
    b: tl.tensor,
    y: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    tile: tl.constexpr,
) -> None:
    row_tiles = tl.cdiv(m, tile)
    tiles = row_tiles * tl.cdiv(n, tile)
    batch, place = tl.program_id(0).to(tl.int64) // tiles, tl.program_id(0) % tiles
    rows = (place % row_tiles * tile + tl.arange(0, tile))[None, :]
    columns = (place // row_tiles * tile + tl.arange(0, tile))[:, None]
    sums = tl.zeros([tile, tile], tl.float32)
    for at in range(0, k, tile):
        ks = at + tl.arange(0, tile)
        weights = tl.load(
            a + (batch * m + rows) * k + ks[:, None], (rows < m) & (ks[:, None] < k), 0
        )
        values = tl.load(
            b + (batch * n + columns) * k + ks[None, :], (columns < n) & (ks[None, :] < k), 0
        )
        sums += tl.dot(values.to(tl.float16), weights)
    tl.store(y + (batch * n + columns) * m + rows, sums, (rows < m) & (columns < n))


def shared(a: Any, nr: list[int]) -> Any:
    """Each batch of weights serves several batches of activations."""
    return a.repeat_interleave(nr[1], 0).repeat_interleave(nr[0], 1)


def mul_mat(a: Any, b: Any, nr: list[int], out: Any) -> None:
    (m, k), n = a.shape[2:], b.shape[2]
    programs = b.shape[0] * b.shape[1] * triton.cdiv(m, TILE) * triton.cdiv(n, TILE)
    _mul_mat[(programs,)](shared(a, nr).contiguous(), b.contiguous(), out, m, n, k, TILE)


def torch_soft_max(x: Any, mask: Any, sinks: Any, scale: float) -> Any:
    if mask is not None or sinks is not None:
        raise test_ops.Unsupported("no masks or sinks")
    return torch.softmax(x * scale, -1).nan_to_num()


def torch_rms_norm(x: Any, eps: float) -> Any:
    return torch.nn.functional.rms_norm(x, x.shape[-1:], eps=eps)


def torch_mul_mat(a: Any, b: Any, nr: list[int]) -> Any:
    return b.half() @ shared(a, nr).mT


Kernel = Callable[..., Any]
PRODUCTS = test_ops.cases("MUL_MAT", suite="quick", type_a="f16", type_b="f16", o=1)


@pytest.mark.parametrize("kernel", [soft_max, torch_soft_max])
@pytest.mark.parametrize("case", test_ops.cases("SOFT_MAX", mask=0, sinks=0))
def test_soft_max(kernel: Kernel, case: str) -> None:
    check(kernel, case, contract="fast-math")


@pytest.mark.parametrize("kernel", [rms_norm, torch_rms_norm])
@pytest.mark.parametrize("case", test_ops.cases("RMS_NORM"))
def test_rms_norm(kernel: Kernel, case: str) -> None:
    check(kernel, case)


@pytest.mark.parametrize(("kernel", "contract"), [(mul_mat, "f16"), (torch_mul_mat, "f16-output")])
@pytest.mark.parametrize("case", PRODUCTS)
def test_mul_mat(kernel: Kernel, contract: str, case: str) -> None:
    check(kernel, case, contract=contract)


@pytest.mark.parametrize("bug", ["tail", "precision"])
def test_a_planted_bug_fails(bug: str) -> None:
    with pytest.raises(AssertionError):
        for case in test_ops.cases("RMS_NORM"):
            check(partial(rms_norm, bug=bug), case)
