"""One seed for a pytest run, a replay command for each failure, and skips for declined cases."""

import os
import shlex
import warnings
from collections.abc import Generator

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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    __tracebackhide__ = True
    path = os.path.relpath(item.path, item.config.invocation_params.dir)
    test_id = f"{path}::{item.nodeid.partition('::')[2]}"
    test = _run.RunningTest(shlex.join(["pytest", test_id, f"--test-ops-seed={_run.seed_text()}"]))
    outer, _run.running_test = _run.running_test, test
    try:
        yield
    finally:
        _run.running_test = outer
    # Only now, so that one declined case does not end a loop over many.
    if test.declined and not test.judged:
        pytest.skip(test.declined[0])
    if test.declined:
        warnings.warn(f"{test.declined[0]} (declined cases: {len(test.declined)})", stacklevel=1)
