"""`test-ops -b python:...`, with the program that the wheel installs."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import kernels
import pytest

import test_ops

NORM = "RMS_NORM(ne=[33,5,2,1])"


def run(*arguments):
    program = Path(sys.executable).with_name("test-ops")
    return subprocess.run(
        [program, *arguments], cwd=Path(__file__).parent, capture_output=True, text=True
    )


def results(*arguments):
    done = run(*arguments, "--output", "jsonl")
    records = map(json.loads, done.stdout.splitlines())
    return done.returncode, [one for one in records if one["type"] == "result"]


@pytest.mark.parametrize(
    ("arguments", "judged"),
    [
        (["python:kernels:rms_norm"], {("RMS_NORM", "f32")}),
        (["python:kernels.py:rms_norm,contract=f16"], {("RMS_NORM", "f16")}),
        (["python:kernels:several"], {("RMS_NORM", "f32"), ("SILU", "fast-math")}),
        (["python:kernels:Methods"], {("SILU", "f32")}),
        (["python:numpy:abs", "-o", "ABS"], {("ABS", "f32")}),
        (["python:kernels:mul_mat"], {("MUL_MAT", "f32")}),
    ],
)
def test_a_suite_runs_on_the_ops_that_the_object_has(arguments, judged):
    status, records = results("--suite", "quick", "-b", *arguments)
    assert status == 0
    assert {(one["op"], one["contract"]) for one in records if one["status"] == "pass"} == judged


def test_with_gives_a_suite_another_type():
    status, records = results(
        "-b", "python:kernels:norm", "--suite", "quick", "--with", "type=bf16"
    )
    assert status == 0
    assert {(one["status"], "type=bf16" in one["case"]) for one in records} == {("pass", True)}


def test_a_failure_of_check_replays_in_a_worker():
    with pytest.raises(AssertionError) as caught:
        test_ops.check(kernels.drops_the_last_lane, NORM)
    command = shlex.split(str(caught.value).split("in a worker: ")[1])
    status, (record,) = results(*command[1:])
    assert status == 1
    assert record["outputs"][0] in str(caught.value)


def test_a_declined_case_is_unsupported():
    cases = ["--case", "SOFT_MAX(mask=1,max_bias=8)", "--case", "SOFT_MAX()", "--data", "exact"]
    status, records = results("-b", "python:kernels:soft_max", *cases)
    assert (status, [one["status"] for one in records]) == (0, ["unsupported", "pass"])
    assert "no ALiBi" in records[0]["reason"]


def test_a_crash_costs_only_its_own_case():
    cases = ["--case", "RMS_NORM(ne=[3,1,1,1])", "--case", NORM, "--data", "exact"]
    status, records = results("-b", "python:kernels:crashes", *cases)
    assert (status, [one["status"] for one in records]) == (1, ["crash", "pass"])


@pytest.mark.parametrize(
    ("kernel", "text"),
    [("raises", 'return {}["missing"]'), ("hangs", "TIMEOUT"), ("exits", "SystemExit")],
)
def test_whatever_ends_a_kernel_is_a_failure(kernel, text):
    done = run("-b", f"python:kernels:{kernel}", "--case", NORM, "--data=exact", "--timeout=2")
    assert done.returncode == 1
    assert text in done.stdout


def test_the_other_commands_work():
    right = ["-b", "python:kernels:rms_norm", "--case", NORM]
    assert "300 samples, 0 failed" in run("sweep", *right, "--samples", "300").stdout
    assert run("perf", *right).returncode == 0
    wrong = ["-b", "python:kernels:drops_the_last_lane", "--case", NORM]
    assert "RMS_NORM(type=f32,ne=[1,1,1,1])" in run("shrink", *wrong).stdout


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["python:kernels"], "MODULE:OBJECT"),
        (["python:absent:x"], "no module 'absent'"),
        (["python:absent.py:x"], "no file"),
        (["python:kernels:absent"], "has no 'absent'"),
        (["python:kernels:misnamed"], "'RMSNORM' is no op"),
        (["python:kernels:raises"], "with -o"),
        (["python:kernels:silu,contract=fp16"], "contract"),
        (["python:kernels:silu,colour=red"], "colour"),
        (["python:kernels:silu", "--no-isolate"], "needs a worker"),
    ],
)
def test_a_bad_backend_is_bad_input(arguments, complaint):
    done = run("--suite", "quick", "-b", *arguments)
    assert done.returncode == 2
    assert complaint in done.stderr


def test_a_module_that_cannot_be_imported_tests_nothing(tmp_path):
    (tmp_path / "needs_more.py").write_text("import absent_library\n")
    done = run("-b", f"python:{tmp_path}/needs_more.py:silu")
    assert done.returncode == 3
    assert "absent_library" in done.stderr


def test_support_knows_what_a_kernel_declines(tmp_path):
    (tmp_path / "picky.py").write_text(
        "def neg(x):\n    return x if x.shape[-1] == 4 else NotImplemented\n"
    )
    cases = ["--case", "NEG(ne_a=[4,1,1,1])", "--case", "NEG(ne_a=[5,1,1,1])"]
    done = run("support", "-b", f"python:{tmp_path}/picky.py:neg", *cases, "--output", "jsonl")
    records = map(json.loads, done.stdout.splitlines())
    assert [one["supported"] for one in records if one["type"] == "support"] == [True, False]
    assert done.returncode == 0
