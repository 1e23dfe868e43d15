"""A sample's memory, as the arrays of NumPy or of another library."""

import importlib
import sys
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from ._core import Unsupported
from ._dlpack import bf16_as_bits, bits_as_bf16

Block = NDArray[np.uint8]
"""All the tensors of a sample, between guard bands."""


class Place(TypedDict):
    """Where a tensor lies in a block. Offsets and strides count bytes."""

    name: str
    type: str
    shape: list[int]
    strides: list[int]
    offset: int


_ELEMENTS = {"f32": "float32", "f16": "float16", "bf16": "bfloat16"} | {
    f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)
}


def _element_name(type_name: str) -> str:
    return _ELEMENTS.get(type_name, "uint8")


def _numpy_type(type_name: str) -> np.dtype[Any]:
    if type_name == "bf16":
        # It teaches NumPy the type's name.
        importlib.import_module("ml_dtypes")
    return np.dtype(_element_name(type_name))


def new_block(size: int) -> Block:
    alignment = 256
    room = np.empty(size + alignment, np.uint8)
    start = -room.ctypes.data % alignment
    return room[start : start + size]


def numpy_view(block: Block, place: Place) -> NDArray[Any]:
    dtype = _numpy_type(place["type"])
    return np.ndarray(place["shape"], dtype, block, place["offset"], place["strides"])


def _from_dlpack(array: Any) -> NDArray[Any]:
    exported = bf16_as_bits(array)
    values = np.from_dlpack(exported)
    return values.view(_numpy_type("bf16")) if exported.changed else values


def to_numpy(array: Any) -> NDArray[Any]:
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__"):
        return np.asarray(array)
    torch = sys.modules.get("torch")
    host = 1
    if torch is None or (not torch.is_tensor(array) and array.__dlpack_device__()[0] == host):
        return np.asarray(array) if hasattr(array, "__array__") else _from_dlpack(array)
    tensor = (array.detach() if torch.is_tensor(array) else torch.from_dlpack(array)).cpu()
    return np.asarray((tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy())


def store(block: Block, place: Place, array: Any) -> NDArray[Any]:
    """Writes an array of any library to its place, and returns it as it was given."""
    view, given = numpy_view(block, place), to_numpy(array)
    name = f"'{place['name']}'"
    if given.squeeze().shape != view.squeeze().shape:
        raise ValueError(f"{name} must have the shape {view.shape}, and has {given.shape}")
    given = given.reshape(view.shape)
    wrong_type = f"{name} is {place['type']}, so it needs {view.dtype} and not {given.dtype}"
    if given.dtype.kind not in "fiub" and given.dtype.name != "bfloat16":
        raise ValueError(wrong_type)
    if place["type"] not in _ELEMENTS and given.dtype != np.uint8:
        raise ValueError(wrong_type)
    with np.errstate(all="ignore"):
        converted = given.astype(view.dtype)
    if view.dtype.kind == "i" and not np.array_equal(converted, given):
        raise ValueError(f"{name} has values that {view.dtype} does not hold")
    view[...] = converted
    return given


class Memory:
    """A block on a device, as one library sees it."""

    def __init__(self, block: Block, arrays: str, device: str) -> None:
        self._block = block
        self._library = importlib.import_module(arrays)
        self._tensor: Any = None
        if arrays == "numpy" and device != "cpu":
            raise ValueError(f"NumPy has no device '{device}'; try arrays='torch'")
        # PyTorch owns device memory for every library, since DLPack cannot allocate.
        if arrays == "torch" or device != "cpu":
            self._torch = importlib.import_module("torch")
            self._tensor = self._torch.from_numpy(block).to(device)

    def view(self, place: Place) -> Any:
        if self._tensor is None:
            array = numpy_view(self._block, place)
            if self._library is np:
                return array
            is_bf16 = place["type"] == "bf16"
            return self._hand_over(bits_as_bf16(array.view(np.uint16)) if is_bf16 else array, place)
        elements = self._tensor.view(getattr(self._torch, _element_name(place["type"])))
        size = elements.element_size()
        strides = [stride // size for stride in place["strides"]]
        tensor = elements.as_strided(place["shape"], strides, place["offset"] // size)
        return tensor if self._library is self._torch else self._hand_over(tensor, place)

    def _hand_over(self, array: Any, place: Place) -> Any:
        from_dlpack = self._library.from_dlpack
        try:
            return from_dlpack(array)
        except MemoryError:
            raise
        except Exception as error:
            # JAX has no views with gaps, and some libraries no bf16. Neither is a kernel's fault.
            library = self._library.__name__
            raise Unsupported(f"{library} cannot take '{place['name']}': {error}") from None

    def copy_back(self) -> None:
        if self._tensor is None or self._tensor.device.type == "cpu":
            return
        # A kernel may have run on any stream.
        self._torch.get_device_module(self._tensor.device).synchronize(self._tensor.device)
        self._block[:] = self._tensor.cpu().numpy()
