import re
import shlex

import pytest

TESTS = """
import pytest, test_ops

def declines(x):
    raise test_ops.Unsupported("not today")

@pytest.mark.parametrize("case", ["NEG(ne_a=[3,2,1,1])"])
def test_wrong(case):
    test_ops.check(lambda x: x, case)

def test_declined():
    test_ops.check(declines, "NEG()")

def test_goes_on_after_a_declined_case():
    test_ops.check(declines, "NEG()")
    test_ops.check(lambda x: -x, "NEG()")
"""


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.delenv("TEST_OPS_SEED")
    pytester.makepyfile(test_mine=TESTS)
    return pytester


def test_a_failure_has_a_command_that_gives_it_again(project):
    first = project.runpytest_subprocess("-rs")
    first.assert_outcomes(passed=1, failed=1, skipped=1, warnings=1)
    assert "not today" in first.stdout.str()
    seed = re.search("test-ops seed: (0x.*)", first.stdout.str())[1]
    command = shlex.split(re.search("with pytest: pytest (.*)", first.stdout.str())[1])
    assert command[1] == f"--test-ops-seed={seed}"
    # With CI set, pytest's default summary would print the failure a second time.
    second = project.runpytest_subprocess("-rs", *command)
    second.assert_outcomes(failed=1)
    values = [re.findall("got .*", run.stdout.str()) for run in (first, second)]
    assert values[0] == values[1] != []


def test_each_run_has_its_own_seed_and_a_bad_one_is_refused(project):
    headers = [project.runpytest_subprocess("--collect-only").stdout.str() for _ in range(2)]
    assert len({re.search("test-ops seed: (.*)", text)[1] for text in headers}) == 2
    assert project.runpytest_subprocess("--test-ops-seed=x").ret == pytest.ExitCode.USAGE_ERROR


def test_it_needs_nothing_that_pluggy_1_0_lacks(project):
    project.makepyfile(
        old_pluggy="""
        import pytest

        def hookimpl(hookwrapper=False, tryfirst=False, trylast=False, marker=pytest.hookimpl):
            return marker(hookwrapper=hookwrapper, tryfirst=tryfirst, trylast=trylast)

        pytest.hookimpl = hookimpl
        """
    )
    ran = project.runpytest_subprocess("-p", "old_pluggy")
    ran.assert_outcomes(passed=1, failed=1, skipped=1)
