"""A stand-in for an array library that has bf16, and gives its data only through DLPack."""

import ml_dtypes
import numpy as np

from test_ops._dlpack import bf16_as_bits, bits_as_bf16


class Array:
    def __init__(self, values):
        assert values.dtype == ml_dtypes.bfloat16
        self.values = values
        exported = bits_as_bf16(values.view(np.uint16))
        self.__dlpack__ = exported.__dlpack__
        self.__dlpack_device__ = exported.__dlpack_device__


def from_dlpack(array):
    exported = bf16_as_bits(array)
    bits = np.from_dlpack(exported)
    assert exported.changed
    return Array(bits.view(ml_dtypes.bfloat16))
