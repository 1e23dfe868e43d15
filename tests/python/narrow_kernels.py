"""Right kernels in 16 bits, in several forms. A kernel's `bug` plants a small fault."""

import ml_dtypes
import numpy as np

F32, F16, BF16 = np.float32, np.float16, ml_dtypes.bfloat16


def rounded(x, dtype=BF16):
    return np.asarray(x, F32).astype(dtype).astype(F32)


def truncated(x, dtype):
    nearest = x.astype(dtype)
    is_beyond = np.abs(nearest.astype(F32)) > np.abs(x)
    return (nearest.view(np.uint16) - is_beyond).view(dtype).astype(F32)


def attention(form, bug=None):
    """It works out its own mask. Its weights, and in one form its scaled queries, are bf16."""

    def kernel(q, k, v, scale, causal, window):
        q, k, v = (x.astype(F32) for x in (q, k, v))
        scale = F32(scale * (1.01 if bug == "scale" else 1))
        scores = rounded(q * scale) @ k.mT if form == "scaled queries" else q @ k.mT * scale
        queries, keys = scores.shape[-2:]
        age = np.arange(keys - queries, keys)[:, None] - np.arange(keys)
        if causal:
            scores[..., age < {"sees more": -1, "sees less": 1}.get(bug, 0)] = -np.inf
        if window:
            scores[..., age >= window + (bug == "wide window")] = -np.inf
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        total = (rounded(weights) if form == "rounded sum" else weights).sum(-1, keepdims=True)
        out = rounded(weights / total) @ v if form == "eager" else rounded(weights) @ v / total
        return rounded(out).swapaxes(1, 2)

    return kernel


def product(form, dtype, bug=None):
    def kernel(a, b):
        a, b = rounded(a, dtype), rounded(b, dtype)
        parts = [b @ a.mT]
        if form == "split k":
            halves = zip(np.array_split(b, 2, -1), np.array_split(a, 2, -1), strict=True)
            parts = [rounded(x @ w.mT, dtype) for x, w in halves]
        return (truncated if bug else rounded)(sum(parts), dtype)

    return kernel


def chunked_delta_net(chunk, product=np.matmul):
    def kernel(q, k, v, gate, beta, state):
        q, k, v, gate, beta = (x.swapaxes(1, 2) for x in (q, k, v, gate, beta))
        q = q / np.sqrt(F32(q.shape[-1]))
        state = state.swapaxes(2, 3)
        outputs = []
        for start in range(0, q.shape[2], chunk):
            qs, ks, vs, gs, bs = (x[:, :, start : start + chunk] for x in (q, k, v, gate, beta))
            total = np.cumsum(gs, axis=2)
            decay = np.tril(np.exp(np.tril(total - total.swapaxes(2, 3))))
            coupling = np.tril(product(bs * ks, ks.swapaxes(2, 3)) * decay, -1)
            written = bs * (vs - product(ks * np.exp(total), state))
            for token in range(1, written.shape[2]):
                row = np.s_[:, :, token : token + 1]
                written[row] -= coupling[row] @ written
            scores = product(qs, ks.swapaxes(2, 3)) * decay
            outputs.append(product(qs * np.exp(total), state) + product(scores, written))
            last = total[:, :, -1:]
            kept = (ks * np.exp(last - total)).swapaxes(2, 3)
            state = state * np.exp(last) + product(kept, written)
        return np.concatenate(outputs, axis=2).swapaxes(1, 2), state.swapaxes(2, 3)

    return kernel


def delta_net(form, bug=None):
    """`form` is the size of its chunks, whose products round their operands to bf16."""
    right = chunked_delta_net(form, lambda a, b: rounded(a) @ rounded(b))

    def kernel(*inputs):
        out, state = right(*inputs)
        return out * F32({"larger": 1.01, "smaller": 0.99, None: 1}[bug]), state

    return kernel
