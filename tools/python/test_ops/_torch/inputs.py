"""The inputs of each sample, between guard bands."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .._core import ask

_GUARD_BYTES = 256
# A NaN in each floating-point type.
_POISON = 0xFF


def likeness_of(tensor: Any) -> dict[str, Any] | None:
    """What the core needs to draw a tensor like it; None for one that must stay as it is."""
    if not tensor.is_floating_point() or tensor.numel() < 2 or 0 in _strides_in_use(tensor):
        return None
    values = tensor.detach().double()
    lowest, highest = (float(one) for one in values.aminmax())
    has_two_values = bool(((values == lowest) | (values == highest)).all())
    if has_two_values or not -1e30 < lowest <= highest < 1e30:
        return None
    largest = min(torch.finfo(tensor.dtype).max, 1e30)
    # A mask may use the end of its type for -inf, and add a bias.
    if tensor.element_size() > 1 and lowest <= -min(largest, 1e4):
        return None
    size = float(values.square().mean().sqrt())
    if size < 1e-30:
        return None
    return {
        "elements": tensor.numel(),
        "length": tensor.shape[-1],
        "size": size,
        "lowest": lowest,
        "highest": highest,
        "largest": largest,
    }


def _strides_in_use(tensor: Any) -> list[int]:
    return [stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]


def drawn_like(tensor: Any, request: dict[str, Any]) -> Any:
    values = np.empty(tensor.shape, np.float32)
    ask("draw_match", request, values)
    return torch.from_numpy(values).to(tensor.device).to(tensor.dtype)


@dataclass
class Guarded:
    """Some values, laid out like a given tensor, with poison around it and in its gaps."""

    tensor: Any
    _bytes: Any
    _before: Any

    @staticmethod
    def of(values: Any, like: Any) -> "Guarded":
        width = like.element_size()
        reach = sum((size - 1) * step for size, step in zip(like.shape, like.stride(), strict=True))
        extent = reach + 1 if like.numel() else 0
        # A kernel's path may depend on how the given tensor is aligned.
        start = (_GUARD_BYTES + like.data_ptr() % 16) // width
        size = (start + extent) * width + _GUARD_BYTES
        memory = torch.full((size,), _POISON, dtype=torch.uint8, device=like.device)
        tensor = memory.view(like.dtype).as_strided(like.shape, like.stride(), start)
        # An expanded tensor is written once.
        once = tuple(slice(1) if step == 0 else slice(None) for step in like.stride())
        tensor[once].copy_(values.detach()[once])
        return Guarded(tensor, memory, memory.clone())

    def damage(self, may_change: bool) -> tuple[str, str] | None:
        """The kind of a write that the kernel should not have made, and where it went."""
        if torch.equal(self._bytes, self._before):
            return None
        width = self.tensor.element_size()
        changed = (self._bytes != self._before).view(-1, width).any(1)
        changed.as_strided(
            self.tensor.shape, self.tensor.stride(), self.tensor.storage_offset()
        ).fill_(False)
        if changed.any():
            first = int(changed.nonzero()[0]) - self.tensor.storage_offset()
            return "stray-write", f"wrote beside it, first at element {first}"
        return None if may_change else ("input-changed", "changed it, and the reference does not")
