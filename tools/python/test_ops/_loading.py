"""Finds the kernels that `-b python:MODULE:OBJECT` names."""

import functools
import importlib
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

from ._cases import ops
from ._kernel import Function

ANY_OP = "*"


class BadSpec(Exception):
    """The argument of -b names no kernels."""


def _import(source: str) -> ModuleType:
    folder, name = os.getcwd(), source
    if source.endswith(".py"):
        if not os.path.isfile(source):
            raise BadSpec(f"there is no file '{source}'")
        folder, name = os.path.dirname(os.path.abspath(source)), Path(source).stem
    sys.path.insert(0, folder)
    try:
        module = importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise BadSpec(f"{sys.executable} finds no module '{name}'") from None
    if source.endswith(".py") and not os.path.samefile(module.__file__ or os.devnull, source):
        raise BadSpec(f"rename '{source}': Python has another module '{name}'")
    return module


def load_object(spec: str) -> tuple[ModuleType, object]:
    source, _, name = spec.rpartition(":")
    if not source or not name:
        raise BadSpec(f"'{spec}' is not MODULE:OBJECT; write -b python:kernels:rms_norm")
    module = _import(source)
    try:
        return module, functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise BadSpec(f"'{source}' has no '{name}'") from None


def kernels_of(found: object, contract: str) -> dict[str, tuple[Function, str]]:
    """Each op's function and contract, from a function, a dictionary or an object's attributes."""
    if callable(found) and not isinstance(found, type):
        return {ANY_OP: (found, contract)}
    if not isinstance(found, Mapping):
        owner = found() if isinstance(found, type) else found
        found = {name: getattr(owner, name) for name in dir(owner) if name.upper() in ops()}
    kernels = {}
    for name, entry in found.items():
        function, own = entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, contract)
        if str(name).upper() not in ops():
            raise BadSpec(f"'{name}' is no op; `test-ops --list-ops` names them")
        if not callable(function) or not isinstance(own, str):
            raise BadSpec(f"'{name}' must be a function, or a pair of a function and a contract")
        kernels[name.upper()] = (function, own)
    if not kernels:
        raise BadSpec("it is no function, and holds none that is named for an op")
    return kernels
