"""Runs a tape in float64: once as it is, and then with the roundings of a plan."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from .rounding import F32, Format, Rounding, RoundingPlan, StepRounding
from .tape import Step, Tape, Value, cannot_trace

# Changes a tensor by one rounding.
Rounder = Callable[[Any, Rounding], Any]

_AMPLIFICATION = 6


def _widened(tensor: Any) -> Any:
    """A copy, with the same strides where it can have them."""
    dtype = torch.float64 if tensor.is_floating_point() else tensor.dtype
    return tensor.detach().to(dtype, copy=True)


def _widened_dtype(dtype: Any) -> Any:
    return torch.float64 if dtype.is_floating_point else dtype


def _rounded(values: Any, format: Format) -> Any:
    """To the nearest number of the format, as if that had no largest."""
    split = values * (format.epsilon * 2.0**52 + 1)
    result = split.sub_(split - values)
    if format.smallest_normal <= F32.smallest_normal:
        return result
    gap = format.smallest_normal * format.epsilon
    return torch.where(values.abs() < format.smallest_normal, (values / gap).round_() * gap, result)


def _error_of(values: Any, format: Format, shift: float = 1) -> Any:
    error = _rounded(values * shift, format).div_(shift).sub_(values)
    return error.nan_to_num_(0, 0, 0)


def _on_grid(draw: random.Random | None) -> Rounder:
    """Real rounding, on a grid that is shifted at random. So equal values still round alike."""

    def change(values: Any, rounding: Rounding) -> Any:
        error = _error_of(values, rounding.format, 2 ** draw.random() if draw else 1)
        result = error.mul_(rounding.units).add_(values)
        if draw and rounding.is_shared:
            result *= 1 + rounding.units * rounding.format.epsilon * (draw.random() - 0.5) / 2
        return result

    return change


def _amplified(seed: int, sign: int) -> Rounder:
    generators: dict[Any, Any] = {}

    def change(values: Any, rounding: Rounding) -> Any:
        if values.device not in generators:
            generators[values.device] = torch.Generator(values.device).manual_seed(seed)
        noise = torch.empty(values.shape, device=values.device)
        noise.normal_(generator=generators[values.device])
        size = sign * _AMPLIFICATION * rounding.units * rounding.format.epsilon / 4
        return noise.double().mul_(size).add_(1).mul_(values)

    return change


def _op_of(step: Step) -> Any:
    """A tensor's strides may differ from the traced ones, and then only a copy has a new shape."""
    is_view = step.op in (torch.ops.aten.view.default, torch.ops.aten._unsafe_view.default)
    return torch.ops.aten.reshape.default if is_view else step.op


def _is_coarse(values: Any) -> bool:
    """Whether they are small multiples of one unit, so that their partial sums round rarely."""
    steps = values * (2 / values.abs().max().clamp(min=1e-300))
    return bool((steps == steps.round()).all())


def _add_fused_errors(
    step: Step, plan: StepRounding, operands: dict[Value, Any], results: list[Any], rounder: Rounder
) -> None:
    """Adds the errors of a fused soft max or norm that the steps' own would let cancel."""
    result = results[0]
    if plan.centring and results[1].numel():
        values = operands[step.operands[0]]
        relative = (rounder(values, plan.centring) / values - 1).nan_to_num_(0, 0, 0)
        result += relative * (results[1] * results[2]).abs().max()
    if plan.row_shift:
        top = operands[step.operands[0]].amax(step.arguments[0][1], True).nan_to_num(0, 0, 0)
        # A row that is wholly masked, with the end of the type's range, has no such shift.
        top = torch.where(top.abs() < 1e4, top, 0)
        result *= 1 + (rounder(top, plan.row_shift) - top)
    if plan.row_sum:
        gradient, weights = (operands[one] for one in step.operands)
        size = gradient.abs().amax(step.arguments[0][2], True)
        result += weights * (rounder(size, plan.row_sum) - size)


class Rehearsal:
    """The runs of one sample."""

    def __init__(self, tape: Tape, plan: RoundingPlan, inputs: Sequence[Any]) -> None:
        self._tape, self._plan = tape, plan
        self._own = dict(zip(tape.inputs, inputs, strict=True)) | tape.constants
        self._given = {value: _widened(tensor) for value, tensor in self._own.items()}
        self._last_step = {one: i for i, step in enumerate(tape.steps) for one in step.operands}
        # From the true run, in the order of the roundings: where each changes anything.
        self._inexact: list[Any] = []
        self.expected = self._run(None)

    def outputs(self, seed: int, shifted: int) -> Iterator[list[Any]]:
        """Of each rehearsal, in the order that the core expects."""
        draw = random.Random(seed)
        for _ in range(shifted):
            yield self._run(_on_grid(draw))
        yield self._run(_on_grid(None))
        yield self._run_in_own_types()
        if self._plan.has_jumps:
            for sign in (1, -1):
                yield self._run(_amplified(seed, sign), breaks_ties=True)

    def _start(self, given: dict[Value, Any]) -> dict[Value, Any]:
        written = self._tape.written
        return {one: given[one].clone() if one.memory in written else given[one] for one in given}

    def _free_operands(self, index: int, live: dict[Value, Any]) -> None:
        for one in self._tape.steps[index].operands:
            if self._last_step[one] == index and one not in self._tape.outputs:
                live.pop(one, None)

    def _run_in_own_types(self) -> list[Any]:
        live = self._start(self._own)
        for index, step in enumerate(self._tape.steps):
            arguments, named = pytree.tree_map_only(Value, live.get, step.arguments)
            results = pytree.tree_leaves(_op_of(step)(*arguments, **named))
            live |= {one: tensor for one, tensor in zip(step.results, results, strict=True) if one}
            self._free_operands(index, live)
        return [live[one] for one in self._tape.outputs]

    def _run(self, rounder: Rounder | None, breaks_ties: bool = False) -> list[Any]:
        tape = self._tape
        live = self._start(self._given)
        inexact = iter(self._inexact)

        def round_all(values: Any, roundings: Sequence[Rounding]) -> Any:
            for rounding in roundings:
                if rounder is None:
                    self._inexact.append(self._where_inexact(values, rounding))
                else:
                    values = self._round(values, rounding, rounder, next(inexact))
            return values

        for index, (step, plan) in enumerate(zip(tape.steps, self._plan.steps, strict=True)):
            changed = {result.memory for result in step.results if result}
            operands = {one: live[one] for one in step.operands}
            for one, roundings in plan.operands.items():
                if one.memory not in changed:
                    operands[one] = round_all(operands[one], roundings)
                if breaks_ties and rounder and id(step) in self._plan.choices:
                    operands[one] = rounder(operands[one], Rounding(F32))
            if plan.takes_whole_numbers and rounder:
                # Noise would put half of them just below, and the cast truncates.
                operands[step.operands[-1]] = (operands[step.operands[-1]] * 16).round_() / 16
            if plan.split_sum:
                own = Rounding(Format.of(next(iter(plan.results)).dtype), spares_exact=False)
                if rounder is None:
                    self._inexact.append(not all(_is_coarse(live[one]) for one in plan.operands))
                elif next(inexact) and plan.split_sum.memory not in changed:
                    operands[plan.split_sum] = rounder(operands[plan.split_sum], own)
            for result, tensor in self._call(step, operands):
                live[result] = tensor
                if roundings := plan.results.get(result, []):
                    tensor.copy_(round_all(tensor, roundings))
            if rounder and plan.results:
                _add_fused_errors(
                    step, plan, operands, [live[one] for one in plan.results], rounder
                )
            self._free_operands(index, live)
        return [live[one] for one in tape.outputs]

    @staticmethod
    def _where_inexact(values: Any, rounding: Rounding) -> Any:
        if not rounding.spares_exact:
            return True
        inexact = _error_of(values, rounding.format) != 0
        return inexact if inexact.any() else False

    @staticmethod
    def _round(values: Any, rounding: Rounding, rounder: Rounder, inexact: Any) -> Any:
        if inexact is False:
            return values
        result = rounder(values, rounding)
        if rounding.spares_exact:
            result = torch.where(inexact, result, values)
        if rounding.format.largest < F32.largest / 2:
            overflows = values.abs() > rounding.format.largest * (1 + rounding.format.epsilon / 2)
            result = torch.where(overflows, values * torch.inf, result)
        # Later views may need the strides that the traced run had.
        if result.stride() != values.stride() and 0 not in values.stride():
            return torch.empty_like(values).copy_(result)
        return result

    @staticmethod
    def _call(step: Step, operands: dict[Value, Any]) -> Iterator[tuple[Value, Any]]:
        def widened(argument: Any) -> Any:
            if isinstance(argument, Value):
                return operands[argument]
            return _widened_dtype(argument) if isinstance(argument, torch.dtype) else argument

        arguments, named = pytree.tree_map(widened, step.arguments)
        op = _op_of(step)
        if step.name in ("softmax", "log_softmax") and len(arguments) == 3:
            arguments = (*arguments[:2], False)
        if any(one.name == "dtype" and one.kwarg_only for one in op._schema.arguments):
            made = step.results[0]
            named |= {"dtype": torch.float64} if made and made.dtype.is_floating_point else {}
        try:
            results = pytree.tree_leaves(op(*arguments, **named))
        except (RuntimeError, NotImplementedError) as error:
            if isinstance(error, torch.OutOfMemoryError):
                raise
            raise cannot_trace(f"`{step.name}` does not run in float64 ({error})") from error
        for value, tensor in zip(step.results, results, strict=True):
            if value:
                yield value, tensor.to(_widened_dtype(value.dtype))
