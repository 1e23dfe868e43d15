"""bf16 through DLPack, which NumPy exchanges only for its own types."""

import ctypes
from typing import Any

_UNSIGNED, _BFLOAT = 1, 4
"""Values of DLDataTypeCode."""

_CODE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}
"""Of `dtype.code`, in the struct that a capsule of this name holds."""

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Recoded:
    """Exports the memory of an array, with one type code in place of another."""

    def __init__(self, array: Any, old_code: int, new_code: int) -> None:
        self._array = array
        self._old_code = old_code
        self._new_code = new_code
        self.changed = False
        """Whether the array had the old code. It is known after the export."""

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._array.__dlpack__(**options)
        name = _capsule_name(capsule)
        code = ctypes.c_uint8.from_address(_capsule_pointer(capsule, name) + _CODE_OFFSETS[name])
        self.changed = code.value == self._old_code
        if self.changed:
            code.value = self._new_code
        return capsule


def bits_as_bf16(array: Any) -> Recoded:
    return Recoded(array, _UNSIGNED, _BFLOAT)


def bf16_as_bits(array: Any) -> Recoded:
    return Recoded(array, _BFLOAT, _UNSIGNED)
