"""Judging a kernel against the user's own reference, a function in PyTorch."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from . import _run
from ._core import ask
from ._kernel import Function
from ._records import Result, SweepRecord
from ._replay import add_notes
from ._trial import sample_indices


def _judge(matcher: Any, seed: str, profile: str, index: int) -> tuple[Result, str]:
    __tracebackhide__ = True
    try:
        judged: tuple[Result, str] = matcher.judge(seed, profile, index)
    except Exception as error:
        add_notes(error, f"on the sample with seed={seed}, data={profile!r}, sample={index}")
        raise
    return judged


def assert_matches(
    kernel: Function,
    reference: Function,
    *inputs: Any,
    gradients: bool = False,
    rounds: Mapping[str, Any] | None = None,
    keep: Collection[int] = (),
    data: str | Sequence[str] = ("given", "exact", "hard"),
    seed: int | str | None = None,
    sample: int = 0,
    samples: int = 1,
) -> list[Result]:
    """Holds `kernel(*inputs)` to `reference(*inputs)`, with limits from the reference's own dtypes.

    Raises AssertionError for the first sample that fails, or if none is conclusive. Otherwise it
    returns a record for each.
    """
    __tracebackhide__ = True
    from ._torch.matcher import Matcher

    profiles = data.split(",") if isinstance(data, str) else data
    indices = sample_indices(sample, samples)
    matcher = Matcher(kernel, reference, inputs, gradients, rounds or {}, keep)
    records = []
    for profile in filter(matcher.takes, profiles):
        for index in indices:
            record, failure = _judge(matcher, _run.seed_text(seed), profile, index)
            if failure and _run.running_test:
                failure += "\n  with pytest: " + _run.running_test.command
            if failure:
                raise AssertionError(failure)
            records.append(record)
    if not records:
        raise ValueError("data names no profile that these inputs can take; add 'given'")
    if all(record["status"] != "pass" for record in records):
        raise AssertionError(f"no sample was conclusive: {records[0]['reason']}")
    _run.note_judged()
    return records


def sweep_matches(
    kernel: Function,
    reference: Function,
    inputs: Sequence[Any],
    options: Mapping[str, Any],
    indices: range,
    profile: str,
    limit: float,
    seed: str,
) -> tuple[SweepRecord, str]:
    from ._torch.matcher import Matcher

    usual: dict[str, Any] = {"gradients": False, "rounds": {}, "keep": ()}
    matcher = Matcher(kernel, reference, inputs, **{**usual, **options})
    if not matcher.takes(profile):
        raise ValueError(f"these inputs cannot take the data {profile!r}")
    records = [_judge(matcher, seed, profile, index)[0] for index in indices]
    answer = ask("sweep_matches", {"limit": limit, "records": records})
    return answer["record"], answer["text"]
