"""Right and wrong kernels. The right ones compute in f32, whatever the tensors' type."""

import os
import time

import numpy as np

import test_ops


def wide(x):
    return x.astype(np.float32)


def rms_norm(x, eps):
    x = wide(x)
    return x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + eps)


def norm(x, eps):
    x = np.ascontiguousarray(wide(x))
    return rms_norm(x - x.mean(axis=-1, keepdims=True), eps)


def l2_norm(x, eps):
    x = wide(x)
    return x / np.maximum(np.sqrt(np.sum(x * x, axis=-1, keepdims=True)), eps)


def rms_norm_mul_add(a, b, c, eps, multi_add, keep_norm):
    repeats = np.floor_divide(a.shape, b.shape)
    total, b, c = wide(a), np.tile(wide(b), repeats), np.tile(wide(c), repeats)
    for _ in range(1 + multi_add):
        total = total + b + c
    normed = rms_norm(total, eps)
    return (normed * b + c, normed) if keep_norm else normed * b + c


def _weights(logits, sinks):
    sink = np.float32(-np.inf) if sinks is None else sinks.reshape(-1, 1, 1)
    top = np.maximum(logits.max(axis=-1, keepdims=True), sink)
    top[np.isinf(top)] = 0
    terms = np.exp(logits - top)
    total = terms.sum(axis=-1, keepdims=True) + np.exp(sink - top)
    return terms / np.where(total == 0, 1, total)


def soft_max(x, mask, sinks, scale, max_bias, nr23):
    if max_bias:
        raise test_ops.Unsupported("no ALiBi")
    bias = 0 if mask is None else np.tile(wide(mask), (nr23[1], nr23[0], 1, 1))
    return _weights(wide(x) * scale + bias, sinks)


def flash_attn_ext(q, k, v, mask, sinks, *, type_K, type_V, nr23, scale, **parameters):
    if parameters["max_bias"] or parameters["logit_softcap"]:
        return NotImplemented
    keys = test_ops.decode(k, type_K).repeat(nr23[0], axis=1)
    values = test_ops.decode(v, type_V).repeat(nr23[0], axis=1)
    logits = wide(q) @ keys.swapaxes(2, 3) * scale
    return (_weights(logits + (0 if mask is None else wide(mask)), sinks) @ values).swapaxes(1, 2)


def rope(x, positions, factors, *, mode, n_dims, n_offs, fs, ef, af, freq_base):
    if mode != 0 or ef or n_offs or factors is not None:
        return NotImplemented
    angles = positions.reshape(-1, 1, 1) * fs * freq_base ** (-np.arange(0, n_dims, 2) / n_dims)
    cos, sin = wide(af * np.cos(angles)), wide(af * np.sin(angles))
    even, odd, out = wide(x[..., :n_dims:2]), wide(x[..., 1:n_dims:2]), wide(x)
    out[..., :n_dims:2], out[..., 1:n_dims:2] = even * cos - odd * sin, even * sin + odd * cos
    return out


def silu(x):
    with np.errstate(all="ignore"):
        return wide(x) / (1 + np.exp(-wide(x)))


def mul_mat(a, b, type_a, type_b, nr):
    weights = test_ops.decode(a, type_a).repeat(nr[1], axis=0).repeat(nr[0], axis=1)
    return test_ops.decode(b, type_b) @ weights.swapaxes(2, 3)


def drops_the_last_lane(x, eps):
    squares = np.sum(wide(x[..., :-1]) ** 2, axis=-1, keepdims=True)
    return wide(x) / np.sqrt(squares / x.shape[-1] + eps)


def raises(x):
    return {}["missing"]


def crashes(x, eps):
    return os.abort() if x.shape[-1] == 3 else rms_norm(x, eps)


def hangs(x):
    time.sleep(1000)


def exits(x):
    raise SystemExit(0)


several = {"RMS_NORM": rms_norm, "silu": (silu, "fast-math")}
misnamed = {"RMSNORM": rms_norm}


class Methods:
    def silu(self, x):
        return silu(x)
