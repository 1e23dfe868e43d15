"""The C++ core, through the C interface of binding/exports.cpp."""

import ctypes
import functools
import json
import os
from pathlib import Path
from typing import Any

import numpy as np


class Unsupported(Exception):
    """A kernel raises this to decline a case."""


_ERRORS = {"bad input": ValueError, "declined": ValueError, "memory": MemoryError}


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(Path(__file__).with_name("libtest-ops-python.so")))
    # Loading it asks for one BLAS thread, which this program's children must not inherit.
    name = "OPENBLAS_NUM_THREADS"
    if name in os.environ:
        os.putenv(name, os.environ[name])
    else:
        os.unsetenv(name)
    return library


def _to_c(argument: object) -> object:
    if isinstance(argument, dict):
        argument = json.dumps(argument)
    if isinstance(argument, str):
        if "\0" in argument:
            raise ValueError(f"{argument!r} holds a zero byte")
        return argument.encode()
    if isinstance(argument, np.ndarray):
        return ctypes.c_void_p(argument.ctypes.data)
    return ctypes.c_uint64(argument) if isinstance(argument, int) else argument


def ask(question: str, *arguments: object) -> Any:
    function = getattr(_library(), "test_ops_" + question)
    function.restype = ctypes.c_char_p
    answer = json.loads(function(*map(_to_c, arguments)))
    if "error" in answer:
        raise _ERRORS.get(answer["error"], RuntimeError)(answer["message"])
    return answer["value"]
