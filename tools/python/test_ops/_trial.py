"""One case in the core, which draws its samples and judges them."""

import ctypes
import os

from ._arrays import Block, new_block
from ._core import ask
from ._kernel import Call
from ._records import Result, SweepRecord

FilePath = str | os.PathLike[str]


def sample_indices(first: int, count: int) -> range:
    if first < 0 or count < 1 or first + count > 2**48:
        raise ValueError("sample must be 0 or more, samples 1 or more, and their sum at most 2^48")
    return range(first, first + count)


class Trial:
    def __init__(
        self, case: str, contract: str, tolerances: FilePath | None, **request: object
    ) -> None:
        if not isinstance(case, str):
            raise TypeError("the case must be a string")
        self._handle = ctypes.c_void_p()
        request |= {"case": case, "contract": contract, "tolerances": os.fspath(tolerances or "")}
        self.call: Call = ask("open", request, ctypes.byref(self._handle))

    def __enter__(self) -> "Trial":
        return self

    def __exit__(self, *_: object) -> None:
        ask("close", self._handle)

    def draw(self, profile: str, index: int) -> Block:
        # A new one each time, since a kernel may keep its arguments.
        block = new_block(self.call["bytes"])
        ask("draw", self._handle, profile, index, block)
        return block

    def take_inputs(self, block: Block) -> None:
        ask("take_inputs", self._handle, block)

    def add_to_sweep(self, block: Block) -> None:
        ask("judge", self._handle, block)

    def judge(self, block: Block) -> tuple[Result, str]:
        """The sample's record, and what is wrong with it, if anything."""
        answer = ask("judge", self._handle, block)
        return answer["record"], answer["text"]

    def sweep(self) -> tuple[SweepRecord, str]:
        answer = ask("sweep", self._handle)
        return answer["record"], answer["text"]
