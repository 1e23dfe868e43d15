"""The dtypes of NumPy, PyTorch and JAX, by the names that cases and contracts use."""

from typing import Any

import numpy as np

_TYPES = {
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "float8_e4m3fn": "fp8_e4m3",
    "float8_e5m2": "fp8_e5m2",
}
_CONTRACTS = {"f32": "f32", "f16": "f16-output", "bf16": "bf16-output"}


def type_name(dtype: Any) -> str:
    if isinstance(dtype, str):
        return _TYPES.get(dtype, dtype)
    is_class = isinstance(dtype, type)
    name = np.dtype(dtype).name if is_class else str(dtype).removeprefix("torch.")
    if name not in _TYPES:
        raise ValueError(f"test-ops has no type for {name}; it has {', '.join(_TYPES)}")
    return _TYPES[name]


def contract_name(contract: Any) -> str:
    """A dtype stands for the contract of a kernel that rounds its operands and its result to it."""
    if isinstance(contract, str):
        return contract
    if type_name(contract) not in _CONTRACTS:
        raise ValueError(f"no contract is named for {contract}; give a contract's name")
    return _CONTRACTS[type_name(contract)]
