"""Judging in the caller's own process."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _run
from ._arrays import Block, numpy_view, store
from ._core import Unsupported
from ._dtypes import contract_name
from ._kernel import BoundKernel, Function, store_outputs
from ._matching import sweep_matches
from ._records import Result, SweepRecord
from ._replay import Replay
from ._trial import FilePath, Trial, sample_indices


def _open(replay: Replay, **request: object) -> Trial:
    request |= {"seed": replay.seed, "kernel": replay.name, "replay": replay.call_start()}
    return Trial(replay.case, replay.contract, replay.tolerances, **request)


def _compute(trial: Trial, kernel: BoundKernel, replay: Replay, profile: str, index: int) -> Block:
    __tracebackhide__ = True
    block = trial.draw(profile, index)
    try:
        kernel.run(block)
    except Exception as error:
        replay.annotate(error, profile, index)
        raise
    return block


def check(
    kernel: Function,
    case: str,
    contract: Any = "f32",
    *,
    data: str | Sequence[str] | None = None,
    seed: int | str | None = None,
    sample: int = 0,
    samples: int = 1,
    arrays: str = "numpy",
    device: str = "cpu",
    tolerances: FilePath | None = None,
) -> list[Result]:
    """Calls `kernel(*inputs, **parameters)` on samples of the case, and judges what it returns.

    Raises AssertionError for the first that fails. Returns a record for each sample, and none if
    the kernel declines the case.
    """
    __tracebackhide__ = True
    profiles = data.split(",") if isinstance(data, str) else data
    if profiles is not None and not profiles:
        raise ValueError("data must name a profile")
    replay = Replay(
        kernel, case, contract_name(contract), tolerances, arrays, device, _run.seed_text(seed)
    )
    records = []
    with _open(replay) as trial:
        bound = BoundKernel(kernel, trial.call, arrays, device)
        for profile in profiles or trial.call["profiles"]:
            for index in sample_indices(sample, samples):
                try:
                    block = _compute(trial, bound, replay, profile, index)
                except Unsupported as reason:
                    _run.note_declined(case, reason)
                    return []
                record, failure = trial.judge(block)
                if failure:
                    raise AssertionError("\n  ".join([failure, *replay.commands(profile, index)]))
                records.append(record)
    _run.note_judged()
    return records


@dataclass(frozen=True)
class Sweep:
    """The errors of many samples. Print it for the text of `test-ops sweep`."""

    record: SweepRecord
    text: str

    @property
    def samples(self) -> int:
        return self.record["samples"]

    @property
    def failures(self) -> int:
        return self.record["failures"]

    def __str__(self) -> str:
        return self.text


def sweep(
    kernel: Function,
    case: str | Function,
    contract: Any = "f32",
    *,
    samples: int = 1000,
    data: str = "uniform",
    limit: float = 1e-7,
    seed: int | str | None = None,
    sample: int = 0,
    arrays: str = "numpy",
    device: str = "cpu",
    tolerances: FilePath | None = None,
    inputs: Sequence[Any] = (),
    **matching: Any,
) -> Sweep:
    """Judges many samples, and counts failures instead of raising them.

    `limit` is a fixed NMSE limit, whose share of the samples is counted too. In place of a case it
    takes a reference with its `inputs`, and then the other arguments of `assert_matches`.
    """
    if not 0 <= limit < float("inf"):
        raise ValueError("limit must be a finite number, 0 or more")
    if not isinstance(case, str) and callable(case):
        if (contract, arrays, device, tolerances) != ("f32", "numpy", "cpu", None):
            raise TypeError("a reference takes no contract, arrays, device or tolerances")
        indices = sample_indices(sample, samples)
        found = sweep_matches(
            kernel, case, inputs, matching, indices, data, limit, _run.seed_text(seed)
        )
        _run.note_judged()
        return Sweep(*found)
    if inputs or matching:
        raise TypeError(f"sweep() of a case takes no argument {next(iter(matching), 'inputs')!r}")
    replay = Replay(
        kernel, case, contract_name(contract), tolerances, arrays, device, _run.seed_text(seed)
    )
    with _open(replay, limit=limit) as trial:
        bound = BoundKernel(kernel, trial.call, arrays, device)
        for index in sample_indices(sample, samples):
            trial.add_to_sweep(_compute(trial, bound, replay, data, index))
        _run.note_judged()
        return Sweep(*trial.sweep())


def _store_inputs(trial: Trial, block: Block, inputs: Sequence[Any]) -> None:
    places = trial.call["inputs"]
    padded = [*inputs, *[None] * (len(places) - len(inputs))]
    if [array is None for array in padded] != [place is None for place in places]:
        names = ", ".join(place["name"] if place else "None" for place in places)
        raise ValueError(f"{trial.call['case']} needs the inputs ({names})")
    pairs = zip(places, padded, strict=True)
    for place, given in [(place, store(block, place, array)) for place, array in pairs if place]:
        if not np.array_equal(numpy_view(block, place), given, equal_nan=True):
            raise ValueError(
                f"'{place['name']}' has values that {place['type']} does not hold, "
                "or differs from an input that shares its memory"
            )


def judge(
    case: str,
    inputs: Sequence[Any],
    output: Any,
    contract: Any = "f32",
    *,
    tolerances: FilePath | None = None,
) -> Result:
    """Judges an output, or a tuple of them, that was computed from your own inputs.

    Raises AssertionError if it is wrong, and otherwise returns its record.
    """
    __tracebackhide__ = True
    if not isinstance(inputs, list | tuple):
        raise TypeError("inputs must be a list of arrays")
    with Trial(case, contract_name(contract), tolerances, seed="0", kernel="", replay="") as trial:
        block = trial.draw("uniform", 0)
        _store_inputs(trial, block, inputs)
        trial.take_inputs(block)
        store_outputs(block, trial.call, output)
        record, failure = trial.judge(block)
    if failure:
        raise AssertionError(failure)
    _run.note_judged()
    return record
