"""Judge Python kernels with limits that come from each sample. See docs/python.md."""

from ._cases import Case, cases, ops
from ._checks import Sweep, check, judge, sweep
from ._core import Unsupported
from ._formats import decode, fp8_parts
from ._matching import assert_matches

__all__ = [
    "Case",
    "Sweep",
    "Unsupported",
    "assert_matches",
    "cases",
    "check",
    "decode",
    "fp8_parts",
    "judge",
    "ops",
    "sweep",
]
