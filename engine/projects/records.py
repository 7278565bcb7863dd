"""A project's dataclasses as JSON and arrays, and back.

The schema that msgspec checks comes from the annotations of Shapline's own classes: a file cannot
name a class. Unknown keys are passed over and absent ones take their defaults, so that a field with
a default can be added without a new version of the format. Renaming or removing a field needs one.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import MISSING, Field, fields, is_dataclass, replace
from functools import cache, reduce
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from ..agents.agent import Agent
from ..agents.storage import pack_agent, unpack_agent
from ..core.arrays import Array
from ..core.errors import ShaplineError
from ..core.limits import with_actual_size
from ..rules.model import Rule
from ..rules.parse import parse_rule
from ..rules.text import format_rule
from ..tasks.task import Task

T = TypeVar("T")
Index = Annotated[int, msgspec.Meta(ge=0)]


class Damaged(Exception):
    """A part of a project is not what the format says. The message names the part."""


class StoredArray(msgspec.Struct, frozen=True):
    array: int


class StoredRule(msgspec.Struct):
    text: str
    task: Index
    environment: str


class StoredAgent(msgspec.Struct):
    description: dict[str, Any]
    arrays: dict[str, StoredArray]
    task: Index


@cache
def schema(kind: Any) -> Any:
    """The type of the record of a ``kind``. A dataclass's is a Struct with the same fields."""
    for special, stored in ((Array, StoredArray), (Rule, StoredRule), (Agent, StoredAgent)):
        if kind == special:
            return stored
    if get_origin(kind) in (Union, UnionType):
        return reduce(operator.or_, map(schema, get_args(kind)))
    if get_origin(kind) is tuple:
        return tuple[*map(schema, get_args(kind))]  # type: ignore[misc]
    if not (isinstance(kind, type) and is_dataclass(kind)):
        return kind
    hints, members = get_type_hints(kind), []
    for field in _stored_fields(kind):
        required = field.default is MISSING and field.default_factory is MISSING
        default = msgspec.NODEFAULT if required else msgspec.UNSET
        members.append((field.name, schema(hints[field.name]), default))
    return msgspec.defstruct(kind.__name__, members, namespace={"builds": kind}, kw_only=True)


def _stored_fields(kind: Any) -> list[Field[Any]]:
    return [field for field in fields(kind) if field.metadata.get("stored", True)]


def checked(record: Any, kind: type[T]) -> T:
    """Parsed JSON as a ``kind``, or `Damaged` with the place at which it is not one."""
    try:
        # JSON has no numbers for "inf" and "nan", and only the lax mode reads them from text.
        return msgspec.convert(record, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        reason = with_actual_size(error, record).replace("`$.", "`").replace(" - at ", " at ")
        raise Damaged(reason[:1].lower() + reason[1:]) from error


class Arrays:
    """A project's arrays by number, each read once, and those that a migration makes of them."""

    def __init__(self, read: Callable[[int], Array]) -> None:
        self._read = cache(read)
        self._made: dict[int, Array] = {}

    def __getitem__(self, stored: StoredArray) -> Array:
        return self._made[stored.array] if stored.array in self._made else self._read(stored.array)

    def add(self, array: Array) -> dict[str, int]:
        """Its record. The number is negative, and so that of no member of the file."""
        number = -1 - len(self._made)
        self._made[number] = array
        return {"array": number}


class RecordWriter:
    """Gathers ``arrays`` and ``tasks`` as it goes. Records refer to them by index."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self.tasks: dict[Task, int] = {}
        self._array_index: dict[int, int] = {}

    def write(self, value: Any) -> Any:
        match value:
            case np.ndarray():
                if id(value) not in self._array_index:
                    self._array_index[id(value)] = len(self.arrays)
                    self.arrays.append(value)
                return {"array": self._array_index[id(value)]}
            case np.generic():
                return self.write(value.item())
            case float() if not math.isfinite(value):
                return str(value)
            case tuple() | list():
                return [self.write(item) for item in value]
            case Rule():
                text = format_rule(replace(value, environment=""))
                return {"text": text, "task": self._task(value), "environment": value.environment}
            case Agent():
                description, arrays = pack_agent(value)
                stored = {name: self.write(np.asarray(array)) for name, array in arrays.items()}
                return {"description": description, "arrays": stored, "task": self._task(value)}
        if is_dataclass(value):
            return {f.name: self.write(getattr(value, f.name)) for f in _stored_fields(value)}
        return value

    def _task(self, policy: Rule | Agent) -> int:
        return self.tasks.setdefault(policy.task, len(self.tasks))


class RecordReader:
    """The inverse of `RecordWriter`, for records that have been `checked` against their schema."""

    def __init__(self, tasks: Sequence[Task], arrays: Arrays) -> None:
        self._tasks, self._arrays = tasks, arrays

    def read(self, record: Any, where: str) -> Any:
        """``where`` is the record's path, for messages."""
        match record:
            case tuple():
                return tuple(self.read(item, f"{where}[{i}]") for i, item in enumerate(record))
            case StoredArray():
                return self._arrays[record]
            case StoredAgent(description, stored, task):
                arrays = {name: self._arrays[array] for name, array in stored.items()}
                return unpack_agent(description, arrays, self._task(task, where))
            case StoredRule(text, task, environment):
                try:
                    rule = parse_rule(text, self._task(task, where))
                except ShaplineError as error:
                    raise Damaged(f"{where} cannot be read. {str(error).rstrip('.')}") from error
                return replace(rule, environment=environment)
            case msgspec.Struct():
                given = msgspec.structs.asdict(record).items()
                values = {
                    k: self.read(v, f"{where}.{k}") for k, v in given if v is not msgspec.UNSET
                }
                return record.builds(**values)  # type: ignore[attr-defined]
        return record

    def _task(self, index: int, where: str) -> Task:
        if index >= len(self._tasks):
            raise Damaged(f"{where} refers to a task that is not there")
        return self._tasks[index]
