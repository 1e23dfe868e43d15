"""The ways to run a failed sample again."""

import os
import shlex
import sys
from dataclasses import dataclass

from . import _run
from ._kernel import Function
from ._trial import FilePath


def add_notes(error: Exception, *notes: str) -> None:
    """The error keeps its type and its traceback."""
    vars(error)["__notes__"] = [*getattr(error, "__notes__", []), *notes]


@dataclass
class Replay:
    kernel: Function
    case: str
    contract: str
    tolerances: FilePath | None
    arrays: str
    device: str
    seed: str

    @property
    def name(self) -> str:
        name: str = getattr(self.kernel, "__name__", "kernel")
        return name if name.isidentifier() else "kernel"

    def _options(self) -> dict[str, str]:
        usual = {"contract": "f32", "arrays": "numpy", "device": "cpu"}
        return {key: getattr(self, key) for key in usual if getattr(self, key) != usual[key]}

    def call_start(self) -> str:
        """A call of `check`, less its profile and its sample."""
        options = self._options()
        if self.tolerances:
            options["tolerances"] = os.fspath(self.tolerances)
        words = "".join(f", {key}={value!r}" for key, value in options.items())
        return f"test_ops.check({self.name}, {self.case!r}{words}, seed={self.seed}"

    def _backend(self) -> str | None:
        """For -b, if a worker can import the kernel."""
        module = sys.modules.get(getattr(self.kernel, "__module__", ""))
        if module is None or getattr(module, self.name, None) is not self.kernel:
            return None
        in_package = module.__package__ and module.__name__ != "__main__"
        source = module.__name__ if in_package else getattr(module, "__file__", None)
        if source is None or "," in source or not (in_package or source.endswith(".py")):
            return None
        options = "".join(f",{key}={value}" for key, value in self._options().items())
        return f"python:{source}:{self.name}{options}"

    def commands(self, profile: str, index: int) -> list[str]:
        lines = []
        if _run.running_test:
            lines.append("with pytest: " + _run.running_test.command)
        if backend := self._backend():
            words = ["test-ops", "-b", backend, "--case", self.case, "--data", profile]
            words += ["--seed", self.seed, "--sample", str(index)]
            words += ["--tolerances", os.fspath(self.tolerances)] if self.tolerances else []
            lines.append("in a worker: " + shlex.join(words))
        return lines

    def annotate(self, error: Exception, profile: str, index: int) -> None:
        """For an error of the kernel's own."""
        call = f"replay: {self.call_start()}, data={profile!r}, sample={index})"
        add_notes(error, call, *self.commands(profile, index))
