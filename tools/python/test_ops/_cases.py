"""Cases, and the suites that they come from."""

import functools
from typing import Any

from ._core import ask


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


def cases(op: str, suite: str = "default", **overrides: object) -> list[Case]:
    """The op's cases in the suite `quick`, `default` or `thorough`.

    A keyword, such as `type="f16"`, gives that value to every case. Those that then make no sense
    are left out.
    """
    assignments = [f"{key}={_value_text(value)}" for key, value in overrides.items()]
    return list(map(Case, ask("cases", {"op": op, "suite": suite, "overrides": assignments})))
