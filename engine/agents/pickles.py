"""Reading pickles as data.

`pickle.Unpickler` is not used, even restricted: it hands numpy unchecked state, and lets a few
bytes ask for gigabytes. Here nothing is imported or called. An object comes out as a `Pickled`
record of what would have been done, and `to_array` decodes the records that describe arrays.
"""

import pickletools
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.limits import OverLimit, over_limit

KEY = "key"
"""The name of a `Pickled` whose one argument is a dict's key that is not text."""

_MAX_OPCODES = 1_000_000
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_LITERAL = re.compile(r"(SHORT_)?(BIN)?(INT|LONG|FLOAT|STRING|UNICODE|BYTES|BYTEARRAY)\d?")
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, struct.error)


@dataclass(eq=False, repr=False)
class Pickled:
    """A global's dotted name and, if the pickle calls it, its arguments, state and items."""

    name: str
    arguments: tuple[Any, ...] = ()
    state: Any = None
    items: dict[Any, Any] = field(default_factory=dict)

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Report content that does not have the structure which the block expects."""
    try:
        yield
    except OverLimit as error:
        raise ShaplineError(f"{what} {error}. Check that it is the right file.") from error
    except (*_MALFORMED, RecursionError, MemoryError) as error:
        raise ShaplineError(
            f"{what} is damaged, or is not what it should be. Copy or save it again.",
            f"{type(error).__name__}: {error}",
        ) from error


def read_pickle(stream: IO[bytes], any_keys: bool = False) -> Any:
    """The next pickle in an in-memory stream. Call it inside `reading`.

    A dict keeps only the keys that are text, unless ``any_keys`` are wanted.
    """
    machine = _Machine(any_keys)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Damaged text opcodes warn of bad escapes.
        for count, (opcode, argument, _) in enumerate(pickletools.genops(stream)):
            if count > _MAX_OPCODES:
                excess = over_limit(count, "instructions", _MAX_OPCODES, partial=True)
                raise OverLimit(f"holds a pickle of {excess}")
            machine.step(opcode.name, argument)
    return machine.stack.pop()


def to_array(value: Any) -> Array:
    """A pickled numpy array or scalar (numpy 1 or 2, any protocol), or a number, as float64."""
    if isinstance(value, int | float):
        return np.array(value, dtype=float)
    if value.short_name == "_reconstruct":
        _, shape, dtype, fortran, content = value.state
    elif value.short_name == "_frombuffer":
        content, dtype, shape, order = value.arguments[:4]
        fortran = order == "F"
    elif value.short_name == "scalar":
        (dtype, content), shape, fortran = value.arguments, (), False
    else:
        raise ValueError(f"{value.name} is not an array")
    if isinstance(content, Pickled):  # Protocol 2 writes bytes as a call of codecs.encode.
        content = content.arguments[0].encode("latin-1")
    code = dtype.state[1] + dtype.arguments[0]
    if not re.fullmatch(r"[<>|=][fiub][1248]", code):
        raise ValueError("the array does not hold numbers")
    with np.errstate(invalid="ignore"):
        numbers = np.frombuffer(content, code).astype(float)
    return numbers.reshape(shape, order="F" if fortran else "C")


class _Machine:
    """Pickle's stack machine, without the parts that act."""

    def __init__(self, any_keys: bool) -> None:
        self._any_keys = any_keys
        self.stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def step(self, opcode: str, argument: Any) -> None:
        stack = self.stack
        match opcode:
            case "PROTO" | "FRAME" | "STOP" | "READONLY_BUFFER":
                pass
            case "MARK":
                self._marks.append(len(stack))
            case "MEMOIZE":
                self._memo[len(self._memo)] = stack[-1]
            case "PUT" | "BINPUT" | "LONG_BINPUT":
                self._memo[argument] = stack[-1]
            case "POP" | "POP_MARK":
                self._take(1 if opcode == "POP" else None)
            case "APPEND" | "APPENDS" | "ADDITEMS":
                values = self._take(1 if opcode == "APPEND" else None)
                if isinstance(stack[-1], list):
                    stack[-1].extend(values)
            case "SETITEM" | "SETITEMS":
                pairs = self._pairs(self._take(2 if opcode == "SETITEM" else None))
                (stack[-1].items if isinstance(stack[-1], Pickled) else stack[-1]).update(pairs)
            case "BUILD":
                state = stack.pop()
                stack[-1].state = state
            case _:
                stack.append(self._value(opcode, argument))

    def _value(self, opcode: str, argument: Any) -> Any:
        match opcode:
            case "GET" | "BINGET" | "LONG_BINGET":
                return self._memo[argument]
            case "EMPTY_LIST" | "EMPTY_SET":
                return []
            case "LIST" | "FROZENSET":
                return self._take()
            case "EMPTY_DICT":
                return {}
            case "DICT":
                return self._pairs(self._take())
            case "TUPLE":
                return tuple(self._take())
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                return tuple(self._take(int(opcode[-1])))
            case "GLOBAL":
                return Pickled(argument.replace(" ", "."))
            case "STACK_GLOBAL":
                return Pickled(".".join(self._take(2)))
            case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
                called, arguments, *_ = self._take(3 if opcode == "NEWOBJ_EX" else 2)
                return Pickled(called.name, tuple(arguments))
            case "BINPERSID":
                key = tuple(self.stack.pop())
                # torch's older stream stores a module's class with its source, which is not needed.
                return key[1] if key[0] == "module" else Pickled("persistent", key)
        return argument if _LITERAL.fullmatch(opcode) else _CONSTANTS[opcode]

    def _take(self, count: int | None = None) -> list[Any]:
        """Pop ``count`` values, or all of them since the last mark."""
        start = self._marks.pop() if count is None else len(self.stack) - count
        if start < 0:
            raise ValueError("the pickle's stack is empty")
        values = self.stack[start:]
        del self.stack[start:]
        return values

    def _pairs(self, values: list[Any]) -> dict[Any, Any]:
        # Hashing a nested tuple can take for ever, so any other key is put in a record.
        return {
            key if isinstance(key, str) else Pickled(KEY, (key,)): value
            for key, value in zip(values[::2], values[1::2], strict=True)
            if self._any_keys or isinstance(key, str)
        }
