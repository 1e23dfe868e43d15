import kernels
import numpy as np
import pytest

import test_ops

random = np.random.default_rng(1)


def test_real_activations_pass_and_one_wrong_element_fails():
    weights = random.standard_normal((48, 300), np.float32)
    activations = random.standard_normal((7, 300), np.float32) ** 5
    output = activations @ weights.T
    case = "MUL_MAT(m=48,n=7,k=300)"
    assert test_ops.judge(case, [weights, activations], output)["status"] == "pass"
    output[3, 40] += 0.5
    with pytest.raises(AssertionError, match=r"\[0, 0, 3, 40\]"):
        test_ops.judge(case, [weights, activations], output)


def test_an_op_in_place_is_judged_from_what_it_got():
    x = random.standard_normal((5, 64), np.float32)
    assert test_ops.judge("RMS_NORM(ne=[64,5,1,1],inplace=1)", [x], kernels.rms_norm(x, 1e-6))


@pytest.mark.parametrize(
    ("inputs", "complaint"),
    [
        ([], "needs the inputs"),
        ([np.ones((2, 4), np.float32)] * 2, "needs the inputs"),
        ([np.ones((4, 2), np.float32)], "must have the shape"),
        ([np.full((2, 4), 0.1)], "values that f32 does not hold"),
    ],
)
def test_inputs_must_be_those_of_the_case(inputs, complaint):
    with pytest.raises(ValueError, match=complaint):
        test_ops.judge("RMS_NORM(ne=[4,2,1,1])", inputs, np.ones((2, 4)))


@pytest.mark.parametrize(
    "op",
    ["GET_ROWS", "GET_ROWS_BACK", "SET_ROWS", "MUL_MAT_ID", "ADD_ID", "SSM_SCAN", "ROPE_SET_ROWS"],
)
@pytest.mark.parametrize("number", [-1, 2**30])
def test_a_row_number_outside_its_table_is_refused(op, number):
    case = min(test_ops.cases(op, "quick"), key=len)
    seen = []

    def spy(*inputs, out):
        seen.extend([inputs, out])
        raise InterruptedError

    with pytest.raises(InterruptedError):
        test_ops.check(spy, case)
    inputs, out = seen
    for array in inputs:
        if array is not None and array.dtype.kind == "i":
            array.flat[-1] = number
    with pytest.raises(ValueError, match="must be from 0 to"):
        test_ops.judge(case, inputs, out)
