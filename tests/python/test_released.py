"""The Python tests that users wrote against a release. Never edit those files."""

from pathlib import Path

import pytest

RELEASED = Path(__file__).parents[1] / "released"


def test_the_kernels_of_the_second_release_pass(pytester):
    pytester.makepyfile(test_kernels=(RELEASED / "2" / "test_kernels.py").read_text())
    ran = pytester.runpytest_subprocess("-q")
    assert ran.ret == pytest.ExitCode.OK
    assert list(ran.parseoutcomes()) == ["passed"]
