"""The fields of the records that the functions return. docs/records.md describes them."""

from typing import Any, Literal, TypedDict


class _OfCase(TypedDict):
    type: str
    backend: str
    op: str
    case: str
    data: str


class _Verdict(_OfCase):
    sample: int
    status: Literal["pass", "fail", "inconclusive"]
    nmse: float | None
    threshold: float | None
    contract: str
    reason: str
    replay: str


class Result(_Verdict, total=False):
    """The record of one sample. The fields here appear only where they apply."""

    params: str
    inputs: str
    resolution: float
    judged_share: float
    kind: str
    outputs: list[str]
    hints: list[str]
    explained_by: str
    notes: list[str]


class SweepRecord(_OfCase):
    """The record of many samples."""

    samples: int
    failures: int
    counts: dict[str, int]
    nmse: dict[str, float] | None
    threshold: dict[str, float] | None
    model: dict[str, float] | None
    closest: float
    limit: dict[str, Any]
    worst_samples: list[Result]
    failed: list[Result]
