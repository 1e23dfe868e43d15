"""References, with kernels that compute them in another way. A kernel's `bug` plants a fault."""

import torch
import torch.nn.functional as F

BF16, FP8 = torch.bfloat16, torch.float8_e4m3fn


def randn(*shape, dtype=torch.float32, scale=1.0):
    return (torch.randn(shape) * scale).to(dtype)


def attention(q, k, v):
    scores = q.float() @ k.float().mT * q.shape[-1] ** -0.5
    is_future = torch.ones(scores.shape[-2:], dtype=torch.bool).triu(k.shape[-2] - q.shape[-2] + 1)
    return (scores.masked_fill(is_future, -torch.inf).softmax(-1) @ v.float()).to(q.dtype)


def online_attention(q, k, v, bug=None):
    """In tiles, with weights of 16 bits. It also gives the log-sum-exp."""
    queries, keys = q.shape[-2], k.shape[-2]
    scale = q.shape[-1] ** -0.5 * (1.01 if bug == "scale" else 1)
    last = torch.arange(queries)[:, None] + keys - queries + (bug == "mask")
    top = torch.full((*q.shape[:-1], 1), -torch.inf)
    total, out = torch.zeros_like(top), torch.zeros(q.shape)
    for start in range(0, keys, 512):
        scores = q.float() @ k[..., start : start + 512, :].float().mT * scale
        scores.masked_fill_(start + torch.arange(scores.shape[-1]) > last, -torch.inf)
        new_top = torch.maximum(top, scores.amax(-1, True))
        weights, decay = (scores - new_top).exp(), (top - new_top).exp()
        total = total * decay + weights.sum(-1, True)
        out = out * decay + weights.to(v.dtype).float() @ v[..., start : start + 512, :].float()
        top = new_top
    return (out / total).to(q.dtype), (top + total.log() * (1 + 1e-3 * (bug == "lse")))[..., 0]


def paged_attention(q, k_pages, v_pages, table, lengths):
    outs, sums = [], []
    for i, length in enumerate(lengths.tolist()):
        k, v = (pages[table[i]].flatten(0, 1)[:length].float() for pages in (k_pages, v_pages))
        scores = q[i].float() @ k.T * q.shape[-1] ** -0.5
        future = torch.ones(scores.shape, dtype=torch.bool).triu(length - q.shape[1] + 1)
        scores = scores.masked_fill(future, -torch.inf)
        outs.append(scores.softmax(-1) @ v)
        sums.append(scores.logsumexp(-1))
    return torch.stack(outs).to(q.dtype), torch.stack(sums)


def paged_kernel(q, k_pages, v_pages, table, lengths, bug=None):
    found = [
        online_attention(q[i], *(p[table[i]].flatten(0, 1)[:n] for p in (k_pages, v_pages)), bug)
        for i, n in enumerate(lengths.tolist())
    ]
    return tuple(torch.stack(one) for one in zip(*found, strict=True))


def paged_inputs():
    pages = randn(2, 12, 16, 32, dtype=BF16)
    return (
        randn(3, 4, 32, dtype=BF16),
        *pages,
        torch.randperm(12).view(3, 4),
        torch.tensor([64, 17, 40]),
    )


class _WrongKeyGradient(torch.autograd.Function):
    forward = staticmethod(lambda _, k: k.clone())
    backward = staticmethod(lambda _, gradient: gradient * 1.02)


def fused_attention(q, k, v, bug=None):
    return F.scaled_dot_product_attention(
        q, _WrongKeyGradient.apply(k) if bug else k, v, is_causal=True
    )


class StoredWeightsAttention(torch.autograd.Function):
    """Its backward pass keeps the weights in 16 bits, as PyTorch's memory-efficient one does."""

    @staticmethod
    def forward(context, q, k, v):
        out = attention(q, k, v)
        context.save_for_backward(q, k, v, out)
        return out

    @staticmethod
    def backward(context, gradient):
        dtype, gradient = gradient.dtype, gradient.float()
        q, k, v, out = (one.float() for one in context.saved_tensors)
        scale = q.shape[-1] ** -0.5
        future = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).triu(1)
        weights = (q @ k.mT * scale).masked_fill(future, -torch.inf).softmax(-1).to(dtype).float()
        of_scores = weights * (gradient @ v.mT - (gradient * out).sum(-1, True)) * scale
        of_scores = of_scores.to(dtype).float()
        return tuple(
            one.to(dtype) for one in (of_scores @ k, of_scores.mT @ q, weights.mT @ gradient)
        )


def experts(x, up, down, ids, weights):
    out = torch.zeros(x.shape)
    for expert in range(len(up)):
        token, slot = torch.where(ids == expert)
        gate, lift = (x[token] @ up[expert].T).chunk(2, -1)
        out.index_add_(
            0, token, ((F.silu(gate) * lift) @ down[expert].T).float() * weights[token, slot, None]
        )
    return out.to(x.dtype)


def experts_kernel(x, up, down, ids, weights, bug=None):
    gate, lift = torch.einsum("td,tshd->tsh", x.float(), up[ids].float()).chunk(2, -1)
    gate = gate * torch.sigmoid(gate * (1.05 if bug else 1))
    hidden = (gate * lift).to(x.dtype).float()
    return torch.einsum("tsh,tsdh,ts->td", hidden, down[ids].float(), weights).to(x.dtype)


def experts_inputs():
    up, down = randn(4, 128, 64, dtype=BF16, scale=0.125), randn(4, 64, 64, dtype=BF16, scale=0.125)
    return randn(32, 64, dtype=BF16), up, down, torch.rand(32, 4).topk(2).indices, torch.rand(32, 2)


def add_norm_fp8(x, residual, gain):
    residual += x
    y = F.rms_norm(residual.float(), x.shape[-1:], gain.float(), 1e-6)
    scale = y.abs().amax(-1, True).clamp(min=1e-6) / 448
    return (y / scale).clamp(-448, 448).to(FP8), scale


def add_norm_fp8_kernel(x, residual, gain, bug=None):
    total = x.float() + residual.float()
    residual.copy_(total)
    y = total * gain * (total.square().sum(-1, True) / (x.shape[-1] - bool(bug)) + 1e-6).rsqrt()
    scale = y.abs().amax(-1, True).clamp(min=1e-6) * (1 / 448)
    return (y * scale.reciprocal()).clamp(-448, 448).to(FP8), scale


def block_product(a, b, a_scales, b_scales):
    a = a.float() * a_scales.repeat_interleave(128, 1)
    b = b.float() * b_scales.repeat_interleave(128, 1)
    return (a @ b.T).to(BF16)


def block_product_kernel(a, b, a_scales, b_scales, bug=None):
    out = torch.zeros(len(a), len(b))
    for i in range(a_scales.shape[1]):
        part = a[:, 128 * i : 128 * (i + 1)].float() @ b[:, 128 * i : 128 * (i + 1)].float().T
        out += part * a_scales[:, i, None] * b_scales[:, i]
    return (out.view(torch.int32) & -65536).view(torch.float32).to(BF16) if bug else out.to(BF16)


def block_inputs():
    return (
        randn(32, 512, dtype=FP8),
        randn(64, 512, dtype=FP8),
        torch.rand(32, 4) + 0.5,
        torch.rand(64, 4) + 0.5,
    )


def cross_entropy(logits, targets):
    return F.cross_entropy(logits, targets, reduction="none")


def cross_entropy_kernel(logits, targets, bug=None):
    top = logits.amax(-1)
    total = ((logits - top[:, None]) * 1.4426950408889634).exp2().sum(-1)
    return (top + total.log() - logits.gather(1, targets[:, None])[:, 0]) * (1.0001 if bug else 1)


def layer_norm_kernel(x, bug=None):
    centred = x - x.mean(-1, True)
    return centred * (centred.square().mean(-1, True) + 1e-5).rsqrt() * (1.0001 if bug else 1)
