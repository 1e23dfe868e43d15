"""One kernel, one reference, and the inputs that show their shapes."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from .._core import ask
from .._kernel import Function
from .._records import Result
from .inputs import Guarded, drawn_like, likeness_of
from .rehearsal import Rehearsal
from .rounding import Format, RoundingPlan
from .tape import Value, cannot_trace, record


def _name_of(function: Function) -> str:
    name: str = getattr(function, "__name__", type(function).__name__)
    return name if name.isidentifier() else "function"


def _text_of(tensor: Any) -> str:
    return f"{str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}".replace(" ", "")


def _tensors_in(result: Any) -> dict[str, Any]:
    """By their paths, such as "[1]"."""
    leaves = pytree.tree_flatten_with_path(result)[0]
    return {pytree.keystr(path): one for path, one in leaves if isinstance(one, torch.Tensor)}


def _form_of(name: str, value: Value) -> dict[str, Any]:
    is_float = value.dtype.is_floating_point
    is_index = not is_float and value.dtype not in (torch.int8, torch.uint8, torch.int16)
    format = Format.of(value.dtype) if is_float else Format(0, 0, 0)
    return {"name": name, "shape": value.shape, "is_index": is_index, **vars(format)}


def _joined(tensors: Sequence[Any], device: Any) -> Any:
    return torch.cat([one.detach().reshape(-1).to(device).double() for one in tensors])


class Matcher:
    def __init__(
        self,
        kernel: Function,
        reference: Function,
        inputs: Sequence[Any],
        gradients: bool,
        rounds: Mapping[str, Any],
        keep: Collection[int],
    ) -> None:
        if not callable(kernel) or not callable(reference):
            raise TypeError("the kernel and the reference must be functions, and come first")
        if not all(isinstance(one, int) and 0 <= one < len(inputs) for one in keep):
            raise ValueError(f"keep must hold positions of inputs, from 0 to {len(inputs) - 1}")
        self._kernel, self._reference, self._inputs = kernel, reference, tuple(inputs)
        # A tensor that is given twice stays one.
        named = {id(one): (path, one) for path, one in reversed(_tensors_in(self._inputs).items())}
        self._names = [f"input {path[1:].replace(']', '', 1)}" for path, _ in named.values()][::-1]
        self._given = [tensor for _, tensor in named.values()][::-1]
        if not self._given:
            raise TypeError("at least one input must be a torch.Tensor")
        self._case = f"{_name_of(reference)}({','.join(map(_text_of, self._given))})"
        kept = {id(one) for i in keep for one in _tensors_in(inputs[i]).values()}
        self._likeness = [None if id(one) in kept else likeness_of(one) for one in self._given]
        self._trained = self._choose_trained() if gradients else []
        self._input_count = len(self._given)
        if gradients:
            self._add_output_gradients()
        self._output_names: list[str] = []
        copies = [Guarded.of(one, one).tensor for one in self._given]
        self._tape = record(self._run_reference, copies, [bool(one) for one in self._likeness])
        self._changed = [
            i for i, one in enumerate(self._tape.inputs) if one.memory in self._tape.written
        ]
        self._returned = len(self._tape.outputs)
        self._tape.outputs += [self._tape.inputs[i] for i in self._changed]
        self._output_names += [self._names[i] for i in self._changed]
        if not self._tape.outputs:
            raise cannot_trace("it returns no tensor, and changes no input")
        self._plan = RoundingPlan(self._tape, rounds)
        self._deviations = np.empty((0, 0), np.float32)

    def _choose_trained(self) -> list[int]:
        marked = [i for i, one in enumerate(self._given) if one.requires_grad]
        trained = marked or [i for i, one in enumerate(self._likeness) if one]
        if not trained:
            raise ValueError("gradients: no input has requires_grad, or could have it")
        return trained

    def _add_output_gradients(self) -> None:
        with torch.enable_grad():
            outputs = self._forward(self._reference, [one.detach().clone() for one in self._given])[
                0
            ]
        for name, output in outputs.items():
            if not output.requires_grad:
                continue
            likeness = {"elements": output.numel(), "length": (1, *output.shape)[-1], "size": 1}
            likeness |= {"lowest": -2, "highest": 2, "largest": torch.finfo(output.dtype).max}
            likeness["largest"] = min(likeness["largest"], 10**30)
            request = {"seed": "0", "data": "uniform", "sample": 0, "allows_ties": False}
            self._given.append(
                drawn_like(output, {**likeness, **request, "input": len(self._given)})
            )
            self._likeness.append(likeness if output.numel() > 1 else None)
            self._names.append(f"the gradient of output{name}")
        if len(self._given) == self._input_count:
            raise ValueError("gradients: no output of the reference has one")

    def _forward(
        self, function: Function, tensors: Sequence[Any]
    ) -> tuple[dict[str, Any], list[Any]]:
        """Its outputs, and the inputs whose gradients are wanted."""
        own = {
            id(given): tensor.detach().requires_grad_() if i in self._trained else tensor
            for i, (given, tensor) in enumerate(zip(self._given, tensors, strict=False))
        }
        result = function(
            *pytree.tree_map_only(torch.Tensor, lambda one: own[id(one)], self._inputs)
        )
        return _tensors_in(result), [own[id(self._given[i])] for i in self._trained]

    def _call(self, function: Function, tensors: Sequence[Any]) -> dict[str, Any]:
        """All that is judged but the changed inputs, by name."""
        with torch.set_grad_enabled(bool(self._trained)):
            returned, trained = self._forward(function, tensors)
        outputs = {"output" + name: one for name, one in returned.items()}
        if not trained:
            return outputs
        seeds = dict(zip(self._names, tensors, strict=True))
        ends = [
            name
            for name, one in outputs.items()
            if one.requires_grad and f"the gradient of {name}" in seeds
        ]
        found: Sequence[Any] = [None] * len(trained)
        if ends:
            found = torch.autograd.grad(
                [outputs[name] for name in ends],
                trained,
                [seeds[f"the gradient of {name}"] for name in ends],
                allow_unused=True,
            )
        for i, tensor, gradient in zip(self._trained, trained, found, strict=True):
            name = f"the gradient of {self._names[i]}"
            outputs[name] = torch.zeros_like(tensor) if gradient is None else gradient
        return outputs

    def _run_reference(self, tensors: Sequence[Any]) -> list[Any]:
        outputs = self._call(self._reference, tensors)
        self._output_names = list(outputs)
        return list(outputs.values())

    def takes(self, profile: str) -> bool:
        """Whether that data would show anything. `exact` is full of ties."""
        if profile == "given":
            return True
        return any(self._likeness) and not (profile == "exact" and self._plan.choices)

    def _draw(self, sample: dict[str, Any]) -> list[Any]:
        request = {**sample, "allows_ties": not self._plan.choices}
        return [
            drawn_like(given, {**likeness, **request, "input": i})
            if likeness and sample["data"] != "given"
            else given
            for i, (given, likeness) in enumerate(zip(self._given, self._likeness, strict=True))
        ]

    def _run_kernel(self, inputs: Sequence[Any]) -> tuple[list[Any], tuple[str, str] | None]:
        """Its outputs, and the kind and the reason of a fault that needs no limits."""
        guarded = [
            Guarded.of(values, like) for values, like in zip(inputs, self._given, strict=True)
        ]
        got = self._call(self._kernel, [one.tensor for one in guarded])
        for i, one in enumerate(guarded):
            if damage := one.damage(may_change=i in self._changed):
                return [], (damage[0], f"{self._names[i]}: the kernel {damage[1]}")
        names = self._output_names[: self._returned]
        if len(got) != len(names):
            return [], (
                "error",
                f"the kernel gives {len(got)} tensors, and the reference {len(names)}",
            )
        outputs = [got[name] for name in names] if set(got) == set(names) else list(got.values())
        for name, tensor, value in zip(names, outputs, self._tape.outputs, strict=False):
            if (tensor.dtype, tuple(tensor.shape)) != (value.dtype, value.shape):
                reason = (
                    f"{name} is {_text_of(tensor)}, and that of the reference {_text_of(value)}"
                )
                return [], ("error", reason)
        return outputs + [guarded[i].tensor for i in self._changed], None

    def judge(self, seed: str, profile: str, index: int) -> tuple[Result, str]:
        """The sample's record, and what is wrong with it, if anything."""
        sample = {"seed": seed, "data": profile, "sample": index}
        rehearsals = ask("plan_rehearsals", sample)
        request = {**sample, "kernel": _name_of(self._kernel), "case": self._case}
        request["reference"] = _name_of(self._reference)
        inputs = self._draw(sample)
        got, fault = self._run_kernel(inputs)
        if fault:
            request["fault"] = {"kind": fault[0], "reason": fault[1]}
            answer = ask("judge_match", request, None, None, None)
            return answer["record"], answer["text"]
        with torch.no_grad():
            rehearsal = Rehearsal(self._tape, self._plan, inputs)
            device = rehearsal.expected[0].device
            expected = _joined(rehearsal.expected, device)
            # Fresh pages cost more than the copies into them.
            if (shape := (rehearsals.pop("most"), len(expected))) != self._deviations.shape:
                self._deviations = np.empty(shape, np.float32)
            deviations = self._deviations
            runs = 0
            for outputs in rehearsal.outputs(**rehearsals):
                values = _joined(outputs, device)
                deviation = torch.where(values == expected, 0, values - expected)
                torch.from_numpy(deviations[runs]).copy_(deviation.float())
                runs += 1
        request |= {
            "outputs": list(map(_form_of, self._output_names, self._tape.outputs)),
            "elements": len(expected),
            "rehearsals": runs,
            "unseen_bias": self._plan.unseen_bias,
        }
        got_values = _joined(got, "cpu").numpy()
        answer = ask("judge_match", request, got_values, expected.cpu().numpy(), deviations)
        return answer["record"], answer["text"]
