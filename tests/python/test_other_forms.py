"""Right kernels whose formulas are not ggml's. They round elsewhere, or cancel less."""

import math

import numpy as np
import pytest

import test_ops

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def softplus(x):
    return np.logaddexp(0, x)


def sigmoid(x):
    small = np.exp(-abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


def gelu(x):
    return x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))


def gelu_erf(x):
    # A library's erfc may be off by a unit in the last place.
    rounded = np.vectorize(math.erfc)(-x / math.sqrt(2)).astype(x.dtype)
    return x / 2 * np.nextafter(rounded, np.zeros_like(rounded))


def xielu(x, alpha_n, alpha_p, beta, eps):
    below = (beta + softplus(alpha_n)) * (np.expm1(np.minimum(x, eps)) - x)
    return np.where(x > 0, softplus(alpha_p) * x * x, below) + beta * x


ACTIVATIONS = {
    "SOFTPLUS": softplus,
    "SIGMOID": sigmoid,
    "SILU": lambda x: x * sigmoid(x),
    "GELU": gelu,
    "GELU_ERF": gelu_erf,
    "GELU_QUICK": lambda x: x * sigmoid(1.702 * x),
    "TANH": lambda x: np.copysign(np.expm1(-2 * abs(x)) / (2 + np.expm1(-2 * abs(x))), x),
    "ELU": lambda x: np.where(x > 0, x, np.expm1(x)),
    "EXPM1": np.expm1,
    "HARDSIGMOID": lambda x: np.clip(x + 3, 0, 6) / 6,
    "HARDSWISH": lambda x: x * np.clip(x + 3, 0, 6) / 6,
}


def passes(kernel, case):
    records = test_ops.check(kernel, case, seed=1, samples=3)
    return "pass" in {record["status"] for record in records}


@pytest.mark.parametrize("arithmetic", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["f32", "f16", "bf16"])
@pytest.mark.parametrize("op", ACTIVATIONS)
def test_an_accurate_activation_passes(op, name, arithmetic):
    assert passes(lambda x: ACTIVATIONS[op](x.astype(arithmetic)), f"{op}(type={name})")


@pytest.mark.parametrize("alpha", [-50, -20, 1, 30])
def test_an_accurate_xielu_passes(alpha):
    def kernel(x, alpha_n, alpha_p, beta, eps):
        return xielu(x.astype(np.float64), alpha_n, alpha_p, beta, eps)

    assert test_ops.check(kernel, f"XIELU(alpha_n={alpha},alpha_p={alpha},beta=0)", seed=1)


@pytest.mark.parametrize("gap", [1, 10, 20, 36, 37, 50, 80])
def test_a_loss_may_keep_or_lose_the_weight_of_unlikely_classes(gap):
    logits, labels = np.float32([[[[0, -gap]]]]), np.float32([[[[1, 0]]]])
    for loss in softplus(-gap), np.log(1 + np.exp(np.float32(-gap))):
        output = np.float32([[[[loss]]]])
        assert test_ops.judge("CROSS_ENTROPY_LOSS(ne=[2,1,1,1])", [logits, labels], output)


@pytest.mark.parametrize("threshold", [17, 20, 40, 80])
@pytest.mark.parametrize("logarithm", [np.log1p, lambda power: np.log(1 + power)])
def test_softplus_may_return_its_argument_from_any_safe_size_on(logarithm, threshold):
    assert passes(lambda x: np.where(x > threshold, x, logarithm(np.exp(x))), "SOFTPLUS()")


def sgd(w, g, settings):
    rate, decay = settings.flatten()
    return w - rate * (g + decay * w)


def from_the_old_end(old, latest, kept):
    return old + (latest - old) * (1 - kept)


def from_the_latest_end(old, latest, kept):
    return latest - (latest - old) * kept


def from_the_nearer_end(old, latest, kept):
    return (from_the_old_end if kept > 0.5 else from_the_latest_end)(old, latest, kept)


def adamw(mean):
    def kernel(w, g, m, v, settings):
        rate, beta1, beta2, eps, decay, unbias1, unbias2 = settings.flatten()
        m, v = mean(m, g, beta1), mean(v, g * g, beta2)
        step = m * unbias1 / (np.sqrt(v) * np.sqrt(unbias2) + eps)
        return w - rate * (step + decay * w), m, v

    return kernel


@pytest.mark.parametrize(
    ("op", "kernel"),
    [
        ("OPT_STEP_SGD", sgd),
        ("OPT_STEP_ADAMW", adamw(from_the_old_end)),
        ("OPT_STEP_ADAMW", adamw(from_the_nearer_end)),
    ],
)
def test_an_optimizer_may_order_its_steps_otherwise(op, kernel):
    for case in test_ops.cases(op):
        assert passes(kernel, case)


@pytest.mark.parametrize(
    ("op", "kernel"),
    [
        ("SOFTPLUS", lambda x: np.where(x < -40, 1e-12, softplus(x))),
        ("SOFTPLUS", lambda x: np.where(x > 10, x, softplus(x))),
        ("GELU", lambda x: gelu(x) * (1 + 4e-6)),
        ("GELU", gelu_erf),
        ("GELU_ERF", lambda x: gelu_erf(x) * (1 + 4e-6)),
        ("GELU_ERF", gelu),
        ("HARDSWISH", lambda x: x * np.clip(x + 3, 0, 6) * 0.166666),
        ("OPT_STEP_SGD", lambda w, g, settings: sgd(w, g * (1 + 1e-4), settings)),
        ("OPT_STEP_ADAMW", adamw(from_the_latest_end)),
        ("OPT_STEP_ADAMW", adamw(lambda old, new, kept: from_the_old_end(old, new, kept - 2e-6))),
    ],
)
def test_a_second_form_lets_no_near_miss_pass(op, kernel):
    with pytest.raises(AssertionError, match="replay"):
        passes(kernel, f"{op}()")
