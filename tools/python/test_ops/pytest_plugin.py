"""One seed for a pytest run, a replay command for each failure, and skips for declined cases.

Every run of pytest loads this, so it has no hook wrappers, whose form depends on pluggy's version.
"""

from __future__ import annotations

import os
import shlex
import warnings

import pytest

from . import _run
from ._core import ask


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--test-ops-seed",
        metavar="SEED",
        help="the seed of test_ops' samples, in decimal or 0x hex; by default a random one",
    )


def pytest_configure(config: pytest.Config) -> None:
    given = config.getoption("test_ops_seed")
    try:
        seed = _run.seed_text() if given is None else ask("seed", given)
    except ValueError as error:
        raise pytest.UsageError(f"--test-ops-seed: {error}") from None
    # Through the environment, it also reaches the workers of pytest-xdist.
    environment = pytest.MonkeyPatch()
    environment.setenv(_run.SEED_VARIABLE, seed)
    config.add_cleanup(environment.undo)


def pytest_report_header() -> str:
    return f"test-ops seed: {_run.seed_text()}"


@pytest.hookimpl(trylast=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """After the fixtures are set up, and until the first of them is torn down."""
    # pytest 6 has only the second.
    file = getattr(item, "path", None) or item.fspath
    path = os.path.relpath(file, item.config.invocation_params.dir)
    test_id = f"{path}::{item.nodeid.partition('::')[2]}"
    test = _run.RunningTest(shlex.join(["pytest", test_id, f"--test-ops-seed={_run.seed_text()}"]))
    patch = pytest.MonkeyPatch()
    patch.setattr(_run, "running_test", test)
    item.addfinalizer(patch.undo)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call() -> None:
    """After a test that has raised nothing, so that one declined case does not end a loop."""
    __tracebackhide__ = True
    test = _run.running_test
    if test is None or not test.declined:
        return
    if not test.judged:
        pytest.skip(test.declined[0])
    warnings.warn(f"{test.declined[0]} (declined cases: {len(test.declined)})", stacklevel=1)
