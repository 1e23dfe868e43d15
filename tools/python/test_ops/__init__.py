"""Judge Python kernels with limits that come from each sample. See docs/python.md."""

from ._cases import Case, case, cases, ops
from ._checks import Sweep, check, judge, sweep
from ._core import Unsupported
from ._formats import decode, fp8_parts
from ._matching import assert_matches
from ._records import Result, SweepRecord

__all__ = [
    "Case",
    "Result",
    "Sweep",
    "SweepRecord",
    "Unsupported",
    "assert_matches",
    "case",
    "cases",
    "check",
    "decode",
    "fp8_parts",
    "judge",
    "ops",
    "sweep",
]
