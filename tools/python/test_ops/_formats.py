"""Reading quantized weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import to_numpy
from ._core import ask


def _whole_blocks(size: int, type_name: str) -> tuple[int, Any]:
    block = ask("block", type_name)
    if size % block["bytes"]:
        raise ValueError(
            f"a row of {size} bytes is not whole {type_name} blocks of {block['bytes']}"
        )
    return size // block["bytes"], block


def decode(array: Any, type_name: str) -> NDArray[np.float32]:
    """The values of a tensor of this type, which for a quantized one comes as rows of bytes."""
    given = to_numpy(array)
    if ask("block", type_name)["values"] == 1:
        if given.dtype == np.uint8:
            raise ValueError(f"{type_name} comes as floats, and not as bytes")
        return given.astype(np.float32)
    if given.dtype != np.uint8 or given.ndim == 0:
        raise ValueError(f"{type_name} comes as rows of uint8, and not as {given.dtype}")
    count, block = _whole_blocks(given.shape[-1], type_name)
    values = np.empty((*given.shape[:-1], count * block["values"]), np.float32)
    ask("decode", type_name, np.ascontiguousarray(given), values, values.size)
    return values


def fp8_parts(array: Any) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Rows of fp8_e4m3 or fp8_e5m2 bytes as their codes, and one scale for each 128 of those."""
    given = to_numpy(array)
    if given.dtype != np.uint8 or given.ndim == 0:
        raise ValueError(f"fp8 comes as rows of uint8, and not as {given.dtype}")
    count, block = _whole_blocks(given.shape[-1], "fp8_e4m3")
    blocks = given.reshape(*given.shape[:-1], count, block["bytes"])
    codes = blocks[..., : block["values"]].reshape(*given.shape[:-1], -1)
    return codes, blocks[..., block["values"] :].copy().view(np.float32)[..., 0]
