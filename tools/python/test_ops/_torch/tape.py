"""Records the ATen steps of a reference, so that they can run again in float64."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode


@dataclass(frozen=True)
class Value:
    """A tensor of the traced run."""

    number: int
    dtype: Any
    shape: tuple[int, ...]
    memory: int
    """The same for views of one tensor."""


@dataclass
class Step:
    op: Any
    arguments: Any
    """The positional and the named ones, with a Value for each tensor."""
    operands: list[Value]
    results: list[Value | None]

    @property
    def name(self) -> str:
        """Such as "add", which stands for "add_" too."""
        name: str = self.op.overloadpacket.__name__
        return name if name.endswith("__") else name.strip("_")


@dataclass
class Tape:
    inputs: list[Value] = field(default_factory=list)
    constants: dict[Value, Any] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    written: set[int] = field(default_factory=set)
    """The memories that some step changes in place."""
    drawn: set[int] = field(default_factory=set)
    """The memories that depend on an input which is drawn anew for each sample."""


def cannot_trace(why: str) -> ValueError:
    return ValueError(f"the reference cannot be traced: {why}")


def _memory_of(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


def _refuse_branch(name: str) -> ValueError:
    return cannot_trace(
        f"with `{name}`, a shape or a Python value depends on its floating-point inputs. "
        "Use torch.where, pass what it decides as an integer input, or list that input in `keep`"
    )


def _written_arguments(op: Any, arguments: Sequence[Any], named: dict[str, Any]) -> Iterator[Any]:
    given = dict(zip((one.name for one in op._schema.arguments), arguments, strict=False)) | named
    for argument in op._schema.arguments:
        if argument.alias_info and argument.alias_info.is_write:
            yield from pytree.tree_leaves(given.get(argument.name))


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.tape = Tape()
        # Each tensor is kept, so that no later one gets its id or its memory.
        self._values: dict[int, tuple[Value, Any]] = {}
        self._kept: list[Any] = []

    def add(self, tensor: Any) -> Value:
        if tensor.is_complex() or tensor.layout != torch.strided or tensor.is_quantized:
            raise cannot_trace("it has a complex, sparse or quantized tensor")
        value = Value(len(self._kept), tensor.dtype, tuple(tensor.shape), _memory_of(tensor))
        self._values[id(tensor)] = value, tensor
        self._kept.append(tensor)
        return value

    def value_of(self, tensor: Any) -> Value:
        if id(tensor) not in self._values:
            if self.is_drawn(tensor):
                return self._alias_of(tensor)
            self.tape.constants[self.add(tensor)] = tensor.detach().clone()
        return self._values[id(tensor)][0]

    def _alias_of(self, tensor: Any) -> Value:
        """Autograd and `.data` make new tensors of old ones, without a step."""
        for value, known in reversed(self._values.values()):
            if known.is_set_to(tensor) and known.dtype == tensor.dtype:
                return value
        raise cannot_trace("it made a view of a tensor outside of PyTorch's ops")

    def is_drawn(self, tensor: Any) -> bool:
        return isinstance(tensor, torch.Tensor) and _memory_of(tensor) in self.tape.drawn

    def _check(self, op: Any, arguments: Sequence[Any], named: dict[str, Any]) -> None:
        name = op.overloadpacket.__name__
        if op.namespace not in ("aten", "prim", "profiler"):
            raise cannot_trace(f"`{op}` is a custom op; write it in plain PyTorch")
        if torch.Tag.nondeterministic_seeded in op.tags:
            raise cannot_trace(f"`{name}` draws random numbers; call .eval(), or pass them in")
        if op == torch.ops.aten.view.dtype and arguments[0].is_floating_point():
            raise cannot_trace("it reads the bits of a floating-point tensor")
        tensors = [one for one in pytree.tree_leaves((arguments, named)) if self.is_drawn(one)]
        if name in ("index", "masked_select"):
            tensors = [one for one in tensors if one.dtype == torch.bool]
        decides = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(op.tags)
        if decides and tensors:
            raise _refuse_branch("item" if name == "_local_scalar_dense" else name)

    def __torch_dispatch__(
        self, op: Any, _: Any, arguments: Sequence[Any] = (), named: dict[str, Any] | None = None
    ) -> Any:
        named = named or {}
        self._check(op, arguments, named)
        recorded = pytree.tree_map_only(torch.Tensor, self.value_of, (arguments, named))
        operands = [one for one in pytree.tree_leaves(recorded) if isinstance(one, Value)]
        result = op(*arguments, **named)
        results = [
            self.add(one) if isinstance(one, torch.Tensor) else None
            for one in pytree.tree_leaves(result)
        ]
        written = {
            _memory_of(one) for one in _written_arguments(op, arguments, named) if one is not None
        }
        if not any(results) and not written:
            return result
        self.tape.written |= written
        only_shape = op.overloadpacket.__name__.endswith("_like") or "new_" in op.name()
        if not only_shape and any(one.memory in self.tape.drawn for one in operands):
            self.tape.drawn |= written | {one.memory for one in results if one}
        self.tape.steps.append(Step(op, recorded, operands, results))
        return result


class _Exits(TorchFunctionMode):
    """These leave PyTorch without a step, so the tape would hold what follows as a constant."""

    def __init__(self, recorder: _Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    def __torch_function__(
        self, function: Any, _: Any, arguments: Sequence[Any] = (), named: Any = None
    ) -> Any:
        name = getattr(function, "__name__", "")
        exits = name in ("numpy", "tolist", "__array__", "data_ptr", "__dlpack__")
        if exits and self._recorder.is_drawn(arguments[0]):
            raise _refuse_branch(name)
        return function(*arguments, **(named or {}))


@contextlib.contextmanager
def _plain_steps() -> Iterator[None]:
    """The fused kernels of PyTorch hide their steps, and mostly lack float64."""
    libraries = torch.backends.mkldnn, torch.backends.cudnn
    were_enabled = [library.enabled for library in libraries]
    try:
        for library in libraries:
            library.enabled = False
        with sdpa_kernel(SDPBackend.MATH), torch.compiler.set_stance("force_eager"):
            yield
    finally:
        for library, enabled in zip(libraries, were_enabled, strict=True):
            library.enabled = enabled


def record(
    function: Callable[[Sequence[Any]], Sequence[Any]], inputs: Sequence[Any], drawn: Sequence[bool]
) -> Tape:
    recorder = _Recorder()
    tape = recorder.tape
    tape.inputs = [recorder.add(tensor) for tensor in inputs]
    tape.drawn = {value.memory for value, anew in zip(tape.inputs, drawn, strict=True) if anew}
    with _plain_steps(), _Exits(recorder), recorder:
        outputs = function(inputs)
    tape.outputs = [recorder.value_of(tensor) for tensor in outputs]
    return tape
