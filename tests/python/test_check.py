import gc

import kernels
import numpy as np
import pytest

import test_ops

NORM = "RMS_NORM(ne=[33,5,2,1])"


def test_a_right_kernel_passes_three_profiles():
    records = test_ops.check(kernels.rms_norm, NORM)
    assert [(one["data"], one["status"]) for one in records] == [
        ("uniform", "pass"),
        ("exact", "pass"),
        ("hard", "pass"),
    ]


def test_a_failure_replays_from_its_own_text():
    with pytest.raises(AssertionError, match="NMSE") as first:
        test_ops.check(kernels.drops_the_last_lane, NORM, sample=7)
    replay = str(first.value).split("replay: ")[1].splitlines()[0]
    with pytest.raises(AssertionError) as second:
        eval(replay, {"test_ops": test_ops, **vars(kernels)})
    assert str(second.value) == str(first.value)


def test_the_seed_alone_decides_the_inputs():
    def digest(seed):
        return test_ops.check(kernels.rms_norm, NORM, seed=seed)[0]["inputs"]

    assert digest(5) == digest("0x5") != digest(6)


def test_an_f16_output_needs_its_contract():
    def narrow(x, eps):
        return kernels.rms_norm(x, eps).astype(np.float16)

    assert test_ops.check(narrow, NORM, contract="f16-output")
    with pytest.raises(AssertionError, match="NMSE"):
        test_ops.check(narrow, NORM)


@pytest.mark.parametrize("name", ["f16", "bf16"])
def test_arithmetic_in_the_type_of_the_output_is_put_down_to_rounding(name):
    def silu(x):
        one = np.ones_like(x)
        return x / (one + np.exp(-x))

    with pytest.raises(AssertionError, match="within the looser"):
        test_ops.check(silu, f"SILU(type={name})", seed=1)


def test_a_large_error_is_not_put_down_to_rounding():
    def takes_every_group_for_two_channels(x, eps, **_):
        out = np.empty_like(x)
        for first in (0, 2, 4):
            group = x[:, first : first + 2]
            centred = group - group.sum() / 2
            out[:, first : first + 2] = centred / np.sqrt((centred**2).sum() / 2 + eps)
        return out

    case = "GROUP_NORM(ne=[1,1,5,1],num_groups=3)"
    with pytest.raises(AssertionError, match="NMSE") as failure:
        test_ops.check(takes_every_group_for_two_channels, case, seed=1)
    assert "looser" not in str(failure.value)


@pytest.mark.filterwarnings("ignore:the kernel declines")
def test_a_kernel_gets_the_strides_of_the_case_and_none_for_an_absent_input():
    seen = {}

    def spy(*inputs, **parameters):
        seen.update(parameters, inputs=inputs)
        raise test_ops.Unsupported

    test_ops.check(spy, "RMS_NORM(ne=[8,6,4,2],v=1,eps=0.5)")
    gc.collect()
    (x,) = seen["inputs"]
    assert (x.shape, x.strides, x.dtype) == ((1, 2, 3, 4), (768, 192, 32, 4), np.float32)
    assert np.all(np.abs(x) <= 1)
    assert (seen["eps"], seen["v"], seen["ne"], seen["type"]) == (0.5, True, [8, 6, 4, 2], "f32")
    test_ops.check(spy, "SOFT_MAX(sinks=1)")
    assert [array is None for array in seen["inputs"]] == [False, True, False]
    assert test_ops.check(kernels.rms_norm, NORM)


def test_an_input_that_the_kernel_has_no_room_for_is_never_dropped():
    def plain(x, scale):
        return kernels.soft_max(x, None, None, scale, 0, [1, 1])

    assert test_ops.check(plain, "SOFT_MAX(scale=0.5)")
    with pytest.raises(TypeError, match=r"\(x, mask, None\), but the kernel takes only \(x\)"):
        test_ops.check(plain, "SOFT_MAX(mask=1)")


def _leaves_a_row(x, eps, out):
    out[..., :-1, :] = kernels.rms_norm(x, eps)[..., :-1, :]


def _writes_past_the_end(x, eps, out):
    out[...] = kernels.rms_norm(x, eps)
    np.lib.stride_tricks.as_strided(out.reshape(-1), (out.size + 1,))[-1] = 0


def _changes_its_input(x, eps):
    x[...] = kernels.rms_norm(x, eps)
    return x


@pytest.mark.parametrize(
    ("kernel", "complaint"),
    [
        (_leaves_a_row, "66 of 330 outputs hold poison"),
        (_writes_past_the_end, "wrote past the end of 'out'"),
        (_changes_its_input, "changed input 'x'"),
        (lambda x: None, "the output is None"),
        (lambda x: x[..., :1], "must have the shape"),
        (lambda x, eps: kernels.rms_norm(x, eps).swapaxes(2, 3), "must have the shape"),
        (lambda x: (x, x), "it has 1 outputs, and got 2"),
        (lambda x: x + 1j, "not complex"),
        (lambda x: x * np.nan, "NaN|nan"),
    ],
)
def test_what_a_kernel_may_not_do(kernel, complaint):
    with pytest.raises(AssertionError, match=complaint):
        test_ops.check(kernel, NORM)


def test_a_kernel_may_write_to_out_or_in_place():
    def to_out(x, eps, out):
        out[...] = kernels.rms_norm(x, eps)

    def in_place(x, eps):
        x[...] = kernels.rms_norm(x, eps)

    assert test_ops.check(to_out, NORM)
    assert test_ops.check(in_place, "RMS_NORM(v=1,inplace=1)")


def test_an_integer_output_must_fit_its_type():
    assert test_ops.check(lambda x: x.argmax(axis=-1), "ARGMAX()")
    with pytest.raises(AssertionError, match="int32 does not hold"):
        test_ops.check(lambda x: x.argmax(axis=-1) + 2**32, "ARGMAX()")


def test_an_error_keeps_its_traceback_and_gains_a_replay():
    with pytest.raises(KeyError) as caught:
        test_ops.check(kernels.raises, NORM, seed=3)
    assert caught.traceback[-1].name == "raises"
    assert "seed=0x3, data='uniform', sample=0)" in caught.value.__notes__[0]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"case": "RMSNORM()"}, "RMS_NORM"),
        ({"case": "RMS_NORM(ne=[0,1,1,1])"}, "ne"),
        ({"data": "exact\0"}, "zero byte"),
        ({"case": "MUL_MAT(o=2)"}, "sum of products"),
        ({"case": "MUL_MAT(type_a=iq2_xs,k=256)"}, "no codec"),
        ({"case": "GRAPH()"}, "no GRAPH"),
        ({"contract": "fp16"}, "f16"),
        ({"data": "model"}, "data"),
        ({"data": []}, "data"),
        ({"samples": 0}, "samples"),
        ({"seed": -1}, "seed"),
        ({"device": "cuda"}, "NumPy has no device"),
        ({"tolerances": "absent.toml"}, "absent.toml"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, complaint):
    with pytest.raises(ValueError, match=complaint):
        test_ops.check(**{"kernel": kernels.rms_norm, "case": NORM} | arguments)


def test_a_contract_may_come_from_a_file(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('version = 1\n[contracts.mine]\noutput = "f16"\n')
    records = test_ops.check(kernels.rms_norm, NORM, "mine", tolerances=path)
    assert records[0]["contract"] == "mine"


def test_a_sweep_counts_its_failures():
    right = test_ops.sweep(kernels.rms_norm, NORM, samples=50)
    wrong = test_ops.sweep(kernels.drops_the_last_lane, NORM, samples=20, data="exact")
    assert (right.samples, right.failures, wrong.samples, wrong.failures) == (50, 0, 20, 20)
    assert 0 < right.record["nmse"]["max"] < 1e-13
    assert "50 samples, 0 failed" in str(right)
    assert "replay: test_ops.check(drops_the_last_lane" in str(wrong)


def test_cases_take_overrides_and_know_their_parameters():
    narrow = test_ops.cases("rms_norm", "quick", type="bf16", inplace=False)
    assert len(set(narrow)) == len(narrow) > 1
    assert {(one.op, one.parameters["type"], one.parameters["inplace"]) for one in narrow} == {
        ("RMS_NORM", "bf16", False)
    }
    with pytest.raises(ValueError, match="'type'"):
        test_ops.cases("RMS_NORM", typ="f16")
    with pytest.raises(ValueError, match="does not take type=q4_0"):
        test_ops.cases("RMS_NORM", type="q4_0")


@pytest.mark.parametrize("op", test_ops.ops())
def test_every_op_can_be_called_and_fails_if_nothing_is_computed(op):
    case = min(test_ops.cases(op, "quick"), key=len)

    def wrong(*inputs, out):
        for array in out if isinstance(out, tuple) else [out]:
            array[...] = 77

    with pytest.raises(AssertionError, match="replay"):
        test_ops.check(wrong, case)
