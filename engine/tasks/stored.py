"""A task as JSON, for rule files and projects. The types are the schema."""

import math
from typing import Annotated, Literal

import msgspec

from ..core.limits import MAX_ACTIONS, MAX_FEATURES, OverLimit
from .codec import Codec, Key, Kind, Part
from .features import Feature
from .frames import MAX_FRAMES
from .outputs import Amount, Choice
from .task import Task

MAX_AXES = 16
MAX_NESTING = 16

Bound = float | None
"""JSON has no infinity, so null is no bound."""
Integer = Annotated[int, msgspec.Meta(gt=-(2**53), lt=2**53)]
Dtype = Literal[
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "float32", "float64",
]  # fmt: skip


class StoredFeature(msgspec.Struct, omit_defaults=True):
    name: str
    unit: str = ""
    low: Bound = None
    high: Bound = None
    values: tuple[str, ...] = ()
    whole: bool = False

    def __post_init__(self) -> None:
        low, high = ends(self.low, self.high)
        if self.values and not (low % 1 == 0 and high - low + 1 == len(self.values)):
            raise ValueError("a category needs a value for each integer from low to high")


class StoredChoice(msgspec.Struct, tag="choice", tag_field="kind"):
    name: str
    actions: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=MAX_ACTIONS)]


class StoredAmount(msgspec.Struct, tag="amount", tag_field="kind", omit_defaults=True):
    name: str
    unit: str = ""
    low: Bound = None
    high: Bound = None
    whole: bool = False

    def __post_init__(self) -> None:
        ends(self.low, self.high)


class StoredPart(msgspec.Struct, omit_defaults=True):
    kind: Kind
    dtype: Dtype
    low: tuple[Bound, ...]
    high: tuple[Bound, ...]
    path: Annotated[tuple[Key, ...], msgspec.Meta(max_length=MAX_NESTING)] = ()
    shape: Annotated[
        tuple[Annotated[int, msgspec.Meta(ge=0)], ...], msgspec.Meta(max_length=MAX_AXES)
    ] = ()
    table: tuple[tuple[Integer, ...], ...] = ()

    def __post_init__(self) -> None:
        if not len(self.low) == len(self.high) == math.prod(self.shape):
            raise ValueError("low and high need one number for each entry of the shape")
        part = self.part()
        spans = [high - low for low, high in zip(part.low, part.high, strict=True)]
        is_whole = all(end % 1 == 0 for end in (*part.low, *part.high))
        if self.kind != "Box" and not is_whole:
            raise ValueError(f"a {self.kind} space needs whole bounds")
        if self.kind != "Box" and sum(spans) > MAX_FEATURES:
            raise OverLimit(
                f"the bounds of a {self.kind} space are {sum(spans):,.0f} apart, "
                f"over the limit of {MAX_FEATURES:,}"
            )
        if self.kind == "Discrete" and self.shape:
            raise ValueError("a Discrete space has no shape")
        widths = {len(row) for row in self.table}
        if widths and (len(widths) > 1 or 0 in widths or part.counts != (len(self.table),)):
            raise ValueError("a table needs a row of one length for each state of a Discrete space")

    def part(self) -> Part:
        pairs = [ends(low, high) for low, high in zip(self.low, self.high, strict=True)]
        low, high = tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs)
        return Part(self.path, self.kind, self.shape, self.dtype, low, high, self.table)


Parts = Annotated[tuple[StoredPart, ...], msgspec.Meta(min_length=1, max_length=MAX_FEATURES)]


class StoredTask(msgspec.Struct, omit_defaults=True):
    features: Annotated[tuple[StoredFeature, ...], msgspec.Meta(max_length=MAX_FEATURES)]
    outputs: Annotated[
        tuple[StoredChoice | StoredAmount, ...], msgspec.Meta(max_length=MAX_ACTIONS)
    ]
    observation: Parts
    action: Parts
    time_feature: bool = False
    masked: bool = False
    """The mask's flags follow ``features``, and are not listed."""
    frames: Annotated[int, msgspec.Meta(ge=1, le=MAX_FRAMES)] = 1
    """Nor are the features of earlier frames."""
    remembered: Annotated[int, msgspec.Meta(ge=0, le=MAX_FEATURES)] = 0

    def __post_init__(self) -> None:
        if self.masked and any(isinstance(output, StoredAmount) for output in self.outputs):
            raise ValueError("only choices can be masked")
        task = self.task()
        if task.observation.width + task.time_feature + self.remembered != len(self.features):
            raise ValueError("the observation's space does not give these features")
        sizes = [size for part in task.action.parts for size in part.counts or [0] * part.size]
        wanted = [o.n_scores if isinstance(o, Choice) else 0 for o in task.outputs]
        if sizes != wanted or any(part.table for part in self.action):
            raise ValueError("the action's space does not take these outputs")
        for parts in (self.observation, self.action):
            _check_paths([part.path for part in parts])

    @classmethod
    def of(cls, task: Task) -> "StoredTask":
        derived = task.masked or task.frames > 1
        listed = (*task.own_features, *task.remembered_features) if derived else task.features
        return cls(
            tuple(
                StoredFeature(f.name, f.unit, bound(f.low), bound(f.high), f.values, f.whole)
                for f in listed
            ),
            tuple(
                StoredChoice(o.name, o.actions)
                if isinstance(o, Choice)
                else StoredAmount(o.name, o.unit, bound(o.low), bound(o.high), o.whole)
                for o in task.outputs
            ),
            _stored_parts(task.observation),
            _stored_parts(task.action),
            task.time_feature,
            task.masked,
            task.frames,
            task.remembered,
        )

    def task(self) -> Task:
        return Task(
            tuple(
                Feature(f.name, f.unit, *ends(f.low, f.high), f.values, f.whole)
                for f in self.features
            ),
            tuple(
                Choice(o.name, o.actions)
                if isinstance(o, StoredChoice)
                else Amount(o.name, o.unit, *ends(o.low, o.high), o.whole)
                for o in self.outputs
            ),
            Codec(tuple(part.part() for part in self.observation)),
            Codec(tuple(part.part() for part in self.action)),
            self.time_feature,
            self.masked,
            self.frames,
            self.remembered,
        )


def bound(end: float) -> Bound:
    return end if math.isfinite(end) else None


def ends(low: Bound, high: Bound) -> tuple[float, float]:
    """Stored bounds as numbers. It raises the ValueError that msgspec reports with its place."""
    first, last = -math.inf if low is None else low, math.inf if high is None else high
    if not first <= last:
        raise ValueError("low must be at most high")
    return first, last


def _stored_parts(codec: Codec) -> tuple[StoredPart, ...]:
    return tuple(
        StoredPart(
            part.kind,
            part.dtype,  # type: ignore[arg-type]
            tuple(map(bound, part.low)),
            tuple(map(bound, part.high)),
            part.path,
            part.shape,
            part.table,
        )
        for part in codec.parts
    )


def _check_paths(paths: list[tuple[Key, ...]]) -> None:
    """They must be those of the leaves of one nest of dicts and tuples."""
    if paths == [()]:
        return
    keys = list(dict.fromkeys(path[0] if path else None for path in paths))
    if keys != list(range(len(keys))) and not all(isinstance(key, str) for key in keys):
        raise ValueError("the paths are not those of a Dict or a Tuple")
    for key in keys:
        _check_paths([path[1:] for path in paths if path[0] == key])
