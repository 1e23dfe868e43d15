"""What the checks of one process share: the seed, and the pytest test that is running."""

import functools
import os
import secrets
import warnings
from dataclasses import dataclass, field

SEED_VARIABLE = "TEST_OPS_SEED"


@functools.cache
def _random_seed() -> str:
    return hex(secrets.randbits(64))


def seed_text(seed: int | str | None = None) -> str:
    if seed is None:
        return os.environ.get(SEED_VARIABLE) or _random_seed()
    return hex(seed) if isinstance(seed, int) else seed


@dataclass
class RunningTest:
    command: str
    """Runs this test alone."""
    judged: bool = False
    declined: list[str] = field(default_factory=list)


running_test: RunningTest | None = None


def note_judged() -> None:
    if running_test:
        running_test.judged = True


def note_declined(case: str, reason: Exception) -> None:
    text = f"the kernel declines {case}: {reason}"
    if running_test:
        running_test.declined.append(text)
    else:
        warnings.warn(text, stacklevel=3)
