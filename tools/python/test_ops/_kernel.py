"""Calls a user's function on one sample."""

import inspect
from collections.abc import Callable
from typing import Any, TypedDict

from ._arrays import Block, Memory, Place, store
from ._core import Unsupported

Function = Callable[..., Any]

# These say all that attention's mask does.
_MASK_KEYS = ("causal", "window")


class Call(TypedDict):
    """From binding/call_description.cpp."""

    case: str
    op: str
    bytes: int
    inputs: list[Place | None]
    outputs: list[Place]
    parameters: dict[str, Any]
    profiles: list[str]


def _signature(function: Function) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:
        # A built-in function, such as torch.tanh.
        return [inspect.Parameter("inputs", inspect.Parameter.VAR_POSITIONAL)]


class BoundKernel:
    """A function, with those inputs and parameters of one case that it has room for."""

    def __init__(self, function: Function, call: Call, arrays: str, device: str) -> None:
        self._function = function
        self._call = call
        self._arrays = arrays
        self._device = device
        signature = _signature(function)
        slots = self._input_slots(signature)
        self._inputs = self._fitting_inputs(slots)
        named = {one.name for one in signature if one.kind != one.POSITIONAL_ONLY}
        takes_any = any(one.kind == one.VAR_KEYWORD for one in signature)
        # An input and a parameter may share a name, as `mask` does.
        taken = slots[: len(self._inputs)]
        self._parameters = {
            name: value
            for name, value in call["parameters"].items()
            if (takes_any or name in named) and name not in taken
        }
        self._takes_out = "out" in named

    def _input_slots(self, signature: list[inspect.Parameter]) -> list[str]:
        """The leading arguments, up to one such as `eps` or `out` that can be no input."""
        slots: list[str] = []
        for one in signature:
            if one.kind == one.VAR_POSITIONAL:
                return slots + [""] * len(self._call["inputs"])
            is_number = isinstance(self._call["parameters"].get(one.name), float)
            if (
                one.kind > one.POSITIONAL_OR_KEYWORD
                or is_number
                or one.name in ("out", *_MASK_KEYS)
            ):
                break
            slots.append(one.name)
        return slots

    def _fitting_inputs(self, slots: list[str]) -> list[Place | None]:
        inputs = self._call["inputs"]
        implied = "mask" if self._call["parameters"].get("causal") else None
        if any(place and place["name"] != implied for place in inputs[len(slots) :]):
            names = ", ".join(place["name"] if place else "None" for place in inputs)
            raise TypeError(
                f"{self._call['case']} has the inputs ({names}), "
                f"but the kernel takes only ({', '.join(slots)})"
            )
        return inputs[: len(slots)]

    def run(self, block: Block, repeats: int = 1) -> None:
        """Leaves the outputs in the block. Raises Unsupported if the kernel declines."""
        __tracebackhide__ = True
        memory = Memory(block, self._arrays, self._device)
        inputs = [memory.view(place) if place else None for place in self._inputs]
        keywords = dict(self._parameters)
        if self._takes_out:
            outputs = tuple(map(memory.view, self._call["outputs"]))
            keywords["out"] = outputs if len(outputs) > 1 else outputs[0]
        for _ in range(repeats):
            result = self._function(*inputs, **keywords)
            if result is NotImplemented:
                raise Unsupported("the kernel returned NotImplemented")
        memory.copy_back()
        if self._takes_out or (result is None and self._works_in_place()):
            return
        try:
            store_outputs(block, self._call, result)
        except ValueError as error:
            raise AssertionError(f"{self._call['case']}: {error}") from None

    def _works_in_place(self) -> bool:
        inputs = {place["name"] for place in self._call["inputs"] if place}
        return all(place["name"] in inputs for place in self._call["outputs"])


def store_outputs(block: Block, call: Call, result: Any) -> None:
    if result is None:
        raise ValueError("the output is None; return it, or take an argument `out`")
    places = call["outputs"]
    results = result if isinstance(result, tuple) else (result,)
    if len(results) != len(places):
        raise ValueError(f"it has {len(places)} outputs, and got {len(results)}")
    for place, array in zip(places, results, strict=True):
        store(block, place, array)
