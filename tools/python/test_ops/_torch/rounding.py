"""What a right kernel may round in each step of a tape."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from .tape import Step, Tape, Value


@dataclass(frozen=True, order=True)
class Format:
    epsilon: float
    smallest_normal: float
    largest: float

    @staticmethod
    def of(dtype: Any) -> "Format":
        if dtype == "tf32":
            return Format(2.0**-10, F32.smallest_normal, F32.largest)
        if not isinstance(dtype, torch.dtype) or not dtype.is_floating_point:
            raise ValueError(f'rounds: {dtype!r} is neither a floating-point dtype nor "tf32"')
        facts = torch.finfo(dtype)
        return Format(facts.eps, facts.smallest_normal, facts.max)


F32 = Format.of(torch.float32)
F16 = Format.of(torch.float16)


@dataclass(frozen=True)
class Rounding:
    format: Format
    units: float = 1
    """How many of the format's roundings the error amounts to."""
    spares_exact: bool = True
    """Whether a value that the format holds stays as it is."""
    is_shared: bool = False
    """Whether the outputs also share an error, as from a common denominator."""


@dataclass
class StepRounding:
    operands: dict[Value, list[Rounding]]
    results: dict[Value, list[Rounding]]
    split_sum: Value | None = None
    """The operand through which a product's partial sums round to the type of its result."""
    row_sum: Rounding | None = None
    """Of the sum in a soft max's gradient, which a kernel may take from its rounded output."""
    row_shift: Rounding | None = None
    """Of a soft max's log-sum-exp, from which a kernel may make its weights again."""
    centring: Rounding | None = None
    """Of the two products of a norm that computes x * rstd - mean * rstd."""
    takes_whole_numbers: bool = False
    """Whether it turns floats into integers once they have been rounded to whole numbers."""


_PRODUCTS = {"mm", "bmm", "mv", "dot", "addmm", "baddbmm", "addbmm", "addmv", "trilinear"}
_PRODUCTS |= {"convolution", "convolution_backward"}
_MOVES = {
    *("clone", "cat", "stack", "index", "index_select", "gather", "embedding", "where", "flip"),
    *("roll", "repeat", "tril", "triu", "masked_fill", "constant_pad_nd", "unsafe_view", "neg"),
    *("unsafe_split", "abs", "relu", "max", "min", "amax", "amin", "maximum", "minimum", "sort"),
    *("topk", "max_pool2d_with_indices", "max_pool3d_with_indices", "lift_fresh_copy", "im2col"),
    *("slice_backward", "select_backward", "slice_scatter", "select_scatter", "threshold_backward"),
}
_CASTS = {"to_copy", "copy"}
_ARITHMETIC = {"add", "sub", "rsub", "mul"}
_MAKE_WHOLE = {"round", "floor", "ceil", "trunc"}
_JUMPS = _MAKE_WHOLE | {"sign", "sgn", "frac", "remainder", "fmod", "heaviside"}
_JUMPS |= {"threshold", "hardshrink", "threshold_backward", "hardtanh_backward"}
_JUMPS |= {"leaky_relu_backward", "hardsigmoid_backward", "hardswish_backward", "elu_backward"}
_KEEP_WHOLE = _CASTS | {"add", "sub", "clamp", "clamp_min", "clamp_max"}
_CHOICES = {"argmax", "argmin", "max", "min", "topk", "sort", "kthvalue", "median", "mode"}
_CHOICES |= {"max_pool2d_with_indices", "max_pool3d_with_indices", "cummax", "cummin"}
# Longer sums are taken as trees, or in several parts.
_LONGEST_CHAIN = 2**14
_UNITS_OF_FUNCTION = 4


def _floats(values: list[Value] | list[Value | None]) -> list[Value]:
    return [one for one in values if one and one.dtype.is_floating_point]


def _terms_of(step: Step) -> int:
    """How many terms go into one output, roughly."""
    shapes = [one.shape for one in _floats(step.operands)]
    result = _floats(step.results)[0]
    if step.name == "convolution":
        return math.prod(shapes[1]) // min(shapes[1][:2] if step.arguments[0][6] else shapes[1][:1])
    if step.name in _PRODUCTS - {"convolution_backward", "trilinear"}:
        return shapes[-2][-1]
    if "softmax" in step.name or step.name.startswith(("cum", "logcum")):
        axis = next(one for one in step.arguments[0] if isinstance(one, int))
        return shapes[0][axis] if shapes[0] else 1
    most = max(map(math.prod, shapes), default=1)
    # A norm also returns its statistics, of which each stands for one sum.
    fewest = min(math.prod(one.shape) or most for one in _floats(step.results))
    if "batch_norm" in step.name:
        fewest = result.shape[1]
    return most // max(fewest, 1)


def _only_moves(step: Step) -> bool:
    if step.op.is_view or torch.Tag.inplace_view in step.op.tags or step.name in _MOVES:
        return True
    dtypes = {one.dtype for one in [*step.operands, *step.results] if one}
    return step.name in _CASTS and len(dtypes) == 1


class RoundingPlan:
    """For each step of a tape, where its rehearsals round."""

    def __init__(self, tape: Tape, rounds: Mapping[str, Any]) -> None:
        self._named = self._named_steps(tape, rounds)
        given = [Format.of(one.dtype) for one in _floats([*tape.inputs, *tape.constants])]
        halves = [min(one, F16) if one.epsilon > 2**-7 else one for one in given if one > F32]
        # Tensor cores take their operands in 16 bits, if that is what the inputs have.
        self._tensor_cores = max(halves, default=None)
        used = self._memories_used_after(tape)
        self.steps = [self._plan(step, later) for step, later in zip(tape.steps, used, strict=True)]
        self._note_whole_numbers(tape)
        read = {one for step in tape.steps for one in step.operands} | set(tape.outputs)
        decided = [
            step
            for step in tape.steps
            if any(one in read and not one.dtype.is_floating_point for one in step.results if one)
            and any(one.memory in tape.drawn for one in _floats(step.operands))
        ]
        self.choices = {id(step) for step in decided if step.name in _CHOICES}
        """The steps that pick among values, and may break a tie in any way."""
        self.has_jumps = bool(decided) or any(step.name in _JUMPS for step in tape.steps)

    def _note_whole_numbers(self, tape: Tape) -> None:
        whole: set[int] = set()
        for step, plan in zip(tape.steps, self.steps, strict=True):
            keeps_whole = step.name in _KEEP_WHOLE or _only_moves(step)
            has_whole = any(one.memory in whole for one in step.operands)
            plan.takes_whole_numbers = has_whole and step.name in _CASTS and not plan.results
            if step.name in _MAKE_WHOLE or (keeps_whole and has_whole):
                whole |= {one.memory for one in step.results if one}

    @staticmethod
    def _named_steps(tape: Tape, rounds: Mapping[str, Any]) -> dict[str, Format]:
        steps = {step.name for step in tape.steps if not _only_moves(step)}
        groups = {"all": steps, "matmul": steps & _PRODUCTS}
        groups["softmax"] = {name for name in steps if "softmax" in name}
        named: dict[str, Format] = {}
        for key, dtype in rounds.items():
            names = groups.get(key, steps & {key})
            if not names:
                near = difflib.get_close_matches(key, [*steps, *groups], 1)
                advice = f"did you mean {near[0]!r}? " if near and near[0] != key else ""
                raise ValueError(
                    f"rounds: the reference has no step {key!r}; {advice}"
                    f"it has {', '.join(sorted(steps))}"
                )
            named |= dict.fromkeys(names, Format.of(dtype))
        return named

    @staticmethod
    def _memories_used_after(tape: Tape) -> list[set[int]]:
        """For each step, those of its results' memories that some arithmetic will read."""
        used: set[int] = set()
        found = []
        for step in reversed(tape.steps):
            found.append({one.memory for one in step.results if one} & used)
            if found[-1] or not _only_moves(step) or step.name in _CHOICES:
                used |= {one.memory for one in step.operands}
        return found[::-1]

    def _plan(self, step: Step, used_later: set[int]) -> StepRounding:
        operands, results = _floats(step.operands), _floats(step.results)
        plan = StepRounding({one: [] for one in operands}, {one: [] for one in results})
        if not results or _only_moves(step):
            return plan
        if step.name not in _CASTS and operands:
            self._add_arithmetic(step, plan)
        for result, roundings in plan.results.items():
            own = Format.of(result.dtype)
            source = step.operands[-1].dtype if step.name in _CASTS else None
            widens = source is not None and source.is_floating_point and own <= Format.of(source)
            # The core does an output's last rounding itself.
            if result.memory in used_later and not widens:
                roundings.append(Rounding(own))
        if named := self._named.get(step.name):
            for roundings in [*plan.operands.values(), *plan.results.values()]:
                roundings.append(Rounding(named))
        return plan

    def _add_arithmetic(self, step: Step, plan: StepRounding) -> None:
        result = next(iter(plan.results))
        inner = min(Format.of(result.dtype), F32)
        is_pointwise = torch.Tag.pointwise in step.op.tags
        units = 1.0 if step.name in _ARITHMETIC else _UNITS_OF_FUNCTION
        if not is_pointwise:
            units += math.sqrt(min(_terms_of(step), _LONGEST_CHAIN))
        for roundings in plan.results.values():
            roundings.append(Rounding(inner, units, False, is_shared=not is_pointwise))
        # Noise in the operands stands for that of partial sums, which may be far above the result.
        for roundings in plan.operands.values():
            roundings.append(Rounding(inner, 1 if is_pointwise else units, False))
        if step.name in ("softmax", "safe_softmax"):
            plan.row_shift = Rounding(inner, 2 * _UNITS_OF_FUNCTION, False)
        if step.name in ("native_layer_norm", "native_group_norm", "native_batch_norm"):
            plan.centring = Rounding(inner, _UNITS_OF_FUNCTION, False)
        if step.name == "softmax_backward_data":
            narrow = self._tensor_cores
            plan.row_sum = Rounding(narrow, 2, False) if narrow else Rounding(inner, units, False)
            # A fused backward pass reads the weights back as it stored them for its product.
            plan.operands[step.operands[1]] += [Rounding(narrow)] if narrow else []
        if step.name not in _PRODUCTS:
            return
        for operand, roundings in plan.operands.items():
            if self._tensor_cores and Format.of(operand.dtype) < self._tensor_cores:
                roundings.append(Rounding(self._tensor_cores))
        if Format.of(result.dtype) > F32:
            plan.split_sum = list(plan.operands)[0 if "conv" in step.name else -1]

    @property
    def unseen_bias(self) -> float:
        """Approximate functions and truncating sums lean one way, and rehearsals do not."""
        roundings = [one for step in self.steps for all in step.results.values() for one in all]
        roundings += [one for step in self.steps for all in step.operands.values() for one in all]
        of_sums = math.hypot(
            *(one.units * one.format.epsilon for one in roundings if not one.spares_exact)
        )
        coarsest = max((one.format.epsilon for one in roundings), default=0)
        return of_sums + coarsest / 16
