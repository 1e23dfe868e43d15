"""A worker process of `test-ops -b python:MODULE:OBJECT`. See binding/python_backend.cpp."""

import ctypes
import json
import platform
import sys
import traceback
from typing import Any

import numpy as np

from ._arrays import Memory, new_block
from ._cases import ops
from ._core import Unsupported, ask
from ._kernel import BoundKernel, Call
from ._loading import ANY_OP, BadSpec, kernels_of, load_object


def _traceback_text(error: BaseException) -> str:
    """The error first, since a failure leads with its cause, and then the user's own frames."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames) if frames else []
    return f"{type(error).__name__}: {error}\n{''.join(lines)}".strip()


class _Worker:
    def __init__(self) -> None:
        self._answer = ctypes.create_string_buffer(0)

    def _load(self, spec: str, options: dict[str, str]) -> dict[str, object]:
        self._arrays = options.get("arrays", "numpy")
        self._device = options.get("device", "cpu")
        module, found = load_object(spec)
        self._kernels = kernels_of(found, options.get("contract", "f32"))
        # A library or a device that is missing is no fault of a kernel.
        Memory(new_block(256), self._arrays, self._device)
        names = [getattr(found, "__name__", "").upper(), *self._kernels]
        return {
            "description": f"Python {platform.python_version()}, {self._arrays} on {self._device}",
            "file": module.__file__ or "",
            "on_host": self._device == "cpu",
            "ops": sorted(set(ops()) & set(names if ANY_OP in self._kernels else self._kernels)),
            "contracts": {op: contract for op, (_, contract) in self._kernels.items()},
        }

    def _run(self, call: Call, slots: int, repeats: int, address: int) -> None:
        function, _ = self._kernels.get(ANY_OP) or self._kernels[call["op"]]
        kernel = BoundKernel(function, call, self._arrays, self._device)
        arena = (ctypes.c_uint8 * (slots * call["bytes"])).from_address(address)
        for slot in np.ctypeslib.as_array(arena).reshape(slots, -1):
            # A kernel may keep its arguments for longer than the arena lives.
            block = new_block(call["bytes"])
            block[:] = slot
            kernel.run(block, repeats)
            slot[:] = block

    def _respond(self, request: dict[str, Any], address: int) -> dict[str, object]:
        try:
            if "load" in request:
                return {"value": self._load(request["load"], request["options"])}
            self._run(request["call"], request["slots"], request["repeats"], address)
            return {"value": None}
        except BadSpec as error:
            return {"error": "bad input", "message": f"-b python: {error}"}
        except Unsupported as reason:
            return {"error": "declined", "message": f"the kernel declines it: {reason}"}
        except MemoryError:
            return {"error": "memory", "message": ""}
        except BaseException as error:
            kind = "unavailable" if "load" in request else "failed"
            return {"error": kind, "message": _traceback_text(error)}

    def __call__(self, request: bytes, address: int) -> int:
        answer = json.dumps(self._respond(json.loads(request), address), ensure_ascii=False)
        sys.stdout.flush()
        self._answer = ctypes.create_string_buffer(answer.encode(errors="replace"))
        return ctypes.addressof(self._answer)


if __name__ == "__main__":
    ask("serve", ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(_Worker()))
