"""Cases, and the suites that they come from."""

import functools
from typing import Any

from ._core import ask
from ._dtypes import type_name


class Case(str):
    """A case string, such as `RMS_NORM(type=f32,ne=[64,5,4,3])`."""

    @functools.cached_property
    def _call(self) -> Any:
        return ask("describe", self)

    @property
    def op(self) -> str:
        return str(self._call["op"])

    @property
    def parameters(self) -> dict[str, Any]:
        """As a kernel gets them, defaults included."""
        return dict(self._call["parameters"])


def ops() -> list[str]:
    """The names of all ops."""
    return [name for name in ask("ops") if name != "GRAPH"]


def _value_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_value_text, value)) + "]"
    return str(int(value) if isinstance(value, bool) else value)


def _with_short_forms(op: str, keys: dict[str, Any]) -> dict[str, Any]:
    """Spells out `dtype` and `shape`. A key that is given by its own name wins."""
    usual = Case(f"{op.upper()}()").parameters
    spelled: dict[str, Any] = {}
    if "dtype" in keys:
        floats = [
            key
            for key, value in usual.items()
            if key.startswith("type") and value in ("f32", "f16", "bf16")
        ]
        if not floats:
            raise ValueError(f"{op} has no key for a float type")
        spelled |= dict.fromkeys(floats, keys["dtype"])
    if "shape" in keys:
        shapes = [
            key for key, value in usual.items() if key.startswith("ne") and isinstance(value, list)
        ]
        if not shapes:
            raise ValueError(f"{op} takes no shape; its keys are {', '.join(usual)}")
        spelled[shapes[0]] = list(reversed(keys["shape"]))
    spelled |= {key: value for key, value in keys.items() if key not in ("dtype", "shape")}
    for key, value in spelled.items():
        if key.startswith("type"):
            spelled[key] = type_name(value)
        elif key.startswith("ne") and isinstance(value, list | tuple) and key in usual:
            spelled[key] = [*value, *[1] * (len(usual[key]) - len(value))]
    return spelled


def _assignments(op: str, keys: dict[str, Any]) -> list[str]:
    return [f"{key}={_value_text(value)}" for key, value in _with_short_forms(op, keys).items()]


def case(op: str, **keys: object) -> Case:
    """One case, such as `case("RMS_NORM", shape=(64, 4096), dtype=torch.bfloat16)`.

    `shape` is that of the first input, outermost first. `dtype` is for all its float tensors.
    """
    return Case(ask("describe", f"{op.upper()}({','.join(_assignments(op, keys))})")["case"])


def cases(op: str, suite: str = "default", **overrides: object) -> list[Case]:
    """The op's cases in the suite `quick`, `default` or `thorough`.

    A keyword, such as `dtype=torch.float16`, gives that value to every case. Those that then make
    no sense are left out.
    """
    assignments = _assignments(op, overrides)
    return list(map(Case, ask("cases", {"op": op, "suite": suite, "overrides": assignments})))
