"""Reading a study from TOML. Nothing that it names is opened or run."""

import difflib
import json
import os
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, get_args

from ..agents.examples import PREFIX
from ..core.errors import ShaplineError
from ..core.limits import MEGABYTE
from ..core.reading import decode_text, read_bytes
from ..core.user_code import split_reference
from ..environments.spec import EnvSpec
from ..methods.registry import METHODS
from ..methods.results import MOST_CLUSTERS, BoundaryFit, Form
from .design import Study, StudyAgent, StudyMethod

MAX_STUDY_BYTES = MEGABYTE
MAX_CELLS = 100_000
MAX_SEED = 2**32 - 1
NO_LIMIT = "none"

_RANGES = {
    "max_terms": (0, 100_000),
    "budget": (1, 10**12),
    "states": (1, 10**8),
    "episodes": (1, 1_000_000),
    "clusters": (2, MOST_CLUSTERS),
}
_CHOICES = {"boundary_fit": get_args(BoundaryFit), "form": get_args(Form)}
_SETTINGS = (*_RANGES, "features", *_CHOICES)
_ENVIRONMENT_KEYS = ("env_args", "max_steps", "time_feature")
_STUDY_KEYS = ("title", "seeds", "agents", "methods", *_SETTINGS)
_AGENT_KEYS = (
    "source",
    "name",
    "env",
    *_ENVIRONMENT_KEYS,
    "normalize",
    "onnx_output",
    "activation",
    *_SETTINGS,
)
_METHOD_KEYS = ("method", "label", "reference", *_SETTINGS)


def read_study(path: Path) -> Study:
    """The study in a TOML file. Its paths are relative to that file."""
    top = _Table(_parse(path), str(path), _STUDY_KEYS)
    folder = path.absolute().parent
    agents = [_agent(table, folder) for table in top.tables("agents", "source", _AGENT_KEYS)]
    methods = [_method(table) for table in top.tables("methods", "method", _METHOD_KEYS)]
    seeds = _seeds(top)
    top.check_distinct((a.name for a in agents), "agents are called", "Give each its own name.")
    top.check_distinct((m.label for m in methods), "methods are called", "Give each its own label.")
    if (cells := len(agents) * len(methods) * len(seeds)) > MAX_CELLS:
        top.refuse(f"it has {cells:,} cells, over the limit of {MAX_CELLS:,}. Split it.")
    _check_references(top, methods)
    title = top.text("title") or path.stem
    return Study(path.stem, title, tuple(agents), tuple(methods), seeds, top.settings())


def _parse(path: Path) -> dict[str, Any]:
    text = decode_text(read_bytes(path, MAX_STUDY_BYTES))
    if text is None:
        raise ShaplineError(f"{path} is not a text file. A study is written in TOML.")
    try:
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except (ValueError, RecursionError) as error:
        escape = "\\" in str(error) or "hex value" in str(error)
        hint = " Write a Windows path with / or in 'single quotes'." if escape else ""
        raise ShaplineError(f"{path} is not valid TOML: {error}.{hint}") from error


class _Table:
    """One TOML table, which names its place in the file when a value is wrong."""

    def __init__(self, values: dict[str, Any], place: str, keys: Collection[str]) -> None:
        self.values, self.place = values, place
        for key in values:
            if key not in keys and key in _STUDY_KEYS:
                self.refuse(f"{key} belongs at the top of the file, above the first [[table]].")
            self.check_choice("key", key, keys)

    def refuse(self, reason: str) -> NoReturn:
        raise ShaplineError(f"{self.place}: {reason}")

    def expected(self, key: str, what: str) -> NoReturn:
        shown = json.dumps(self.values[key], default=str, ensure_ascii=False)
        self.refuse(f"{key} must be {what}, not {shown[:60]}{'…' * (len(shown) > 60)}.")

    def check_choice(self, noun: str, word: str, choices: Collection[str]) -> None:
        if word not in choices:
            close = difflib.get_close_matches(word.lower(), choices, 1)
            way_out = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(choices)}."
            self.refuse(f"there is no {noun} {word!r}. {way_out}")

    def check_distinct(self, values: Iterable[object], what: str, way_out: str) -> None:
        [(value, count)] = Counter(values).most_common(1)
        if count > 1:
            self.refuse(f"{count} {what} {value!r}. {way_out}")

    def text(self, key: str) -> str | None:
        value = self.values.get(key)
        if value is None:
            return None
        if not (isinstance(value, str) and value.strip()) or any(c < " " for c in value):
            self.expected(key, "one line of text in quotes")
        return value.strip()

    def required(self, key: str, example: str) -> str:
        return self.text(key) or self.refuse(f'{key} is missing. Add {key} = "{example}".')

    def number(self, key: str, least: int, most: int, otherwise: str = "") -> int | None:
        value = self.values.get(key)
        if isinstance(value, float) and value.is_integer():  # Such as 1e6.
            value = int(value)
        if value is not None and not _whole(value, least, most):
            self.expected(key, f"a whole number from {least} to {most:,}{otherwise}")
        return value

    def tables(self, key: str, main: str, keys: Collection[str]) -> list["_Table"]:
        """An array of tables, in which a string stands for a table with only its ``main`` key."""
        items = self.values.get(key, [])
        if not isinstance(items, list) or not all(isinstance(i, str | dict) for i in items):
            self.expected(key, f"[[{key}]] tables, with two brackets, or a list of strings")
        if not items:
            self.refuse(f"it has no {key}. Add a [[{key}]] table with a {main}.")
        return [
            _Table({main: i} if isinstance(i, str) else i, f"{self.place}, {key[:-1]} {n}", keys)
            for n, i in enumerate(items, 1)
        ]

    def settings(self) -> dict[str, Any]:
        """Those of its keys that are fields of `Settings`."""
        return {key: self._setting(key) for key in _SETTINGS if key in self.values}

    def _setting(self, key: str) -> Any:
        value = self.values[key]
        if key in _CHOICES:
            self.check_choice(key.replace("_", " "), str(value), _CHOICES[key])
            return value
        if key == "features":
            listed = isinstance(value, list) and value
            if not listed or not all(isinstance(f, str) or _whole(f, 0, MAX_SEED) for f in value):
                self.expected(key, "a list of names, or of indices from 0")
            return tuple(value)
        if key == "max_terms":
            others = f', "{NO_LIMIT}", or in a method the label of another'
            return None if value == NO_LIMIT else self.number(key, *_RANGES[key], others)
        return self.number(key, *_RANGES[key])


def _whole(value: object, least: int, most: int) -> bool:
    return type(value) is int and least <= value <= most


def _seeds(top: _Table) -> tuple[int, ...]:
    seeds = top.values.get("seeds", [0])
    if not (isinstance(seeds, list) and seeds and all(_whole(s, 0, MAX_SEED) for s in seeds)):
        top.expected("seeds", f"a list of whole numbers from 0 to {MAX_SEED:,}, such as [0, 1, 2]")
    top.check_distinct(seeds, "seeds are", "List each once.")
    return tuple(seeds)


def _agent(table: _Table, folder: Path) -> StudyAgent:
    source, normalize = table.required("source", "example:ppo-CartPole-v1"), table.text("normalize")
    return StudyAgent(
        name=table.text("name") or source.removeprefix(PREFIX),
        source=source if source.startswith(PREFIX) else _located(source, folder),
        env=_environment(table, folder),
        normalize=Path(_located(normalize, folder)) if normalize else None,
        onnx_output=table.text("onnx_output"),
        activation=table.text("activation"),
        settings=table.settings(),
    )


def _located(text: str, folder: Path) -> str:
    """A path or ``file.py:name``, from the study's folder."""
    if reference := split_reference(text):
        return f"{folder / reference[0]}:{reference[1]}"
    return str(folder / os.path.expanduser(text))  # noqa: PTH111 - Path's raises on ~nobody


def _environment(table: _Table, folder: Path) -> EnvSpec | None:
    name = table.text("env")
    if name is None:
        for key in _ENVIRONMENT_KEYS:
            if key in table.values:
                table.refuse(f"{key} needs env. Name the environment too.")
        return None
    arguments, timed = table.values.get("env_args", {}), table.values.get("time_feature", False)
    try:
        json.dumps({**arguments})
    except TypeError:
        table.expected("env_args", "a table without dates, such as { gravity = -5 }")
    if not isinstance(timed, bool):
        table.expected("time_feature", "true or false")
    name = _located(name, folder) if split_reference(name) else name
    return EnvSpec(name, arguments, timed, table.number("max_steps", 1, 10**9))


def _method(table: _Table) -> StudyMethod:
    method = table.required("method", "faithful")
    table.check_choice("method", method, tuple(METHODS))
    for key in ("boundary_fit", "clusters"):
        if METHODS[method].baseline and key in table.values:
            table.refuse(f"{method} has no use for {key}. Leave it out.")
    terms_of = None
    if isinstance(limit := table.values.get("max_terms"), str) and limit != NO_LIMIT:
        terms_of = table.text("max_terms")
        del table.values["max_terms"]
    entry = StudyMethod(table.text("label") or method, method, table.settings(), terms_of)
    return replace(entry, reference=table.text("reference") or terms_of)


def _check_references(top: _Table, methods: list[StudyMethod]) -> None:
    terms_of = {method.label: method.terms_of for method in methods}
    for method in methods:
        for key, label in (("max_terms", method.terms_of), ("reference", method.reference)):
            if label == method.label:
                top.refuse(f"the {key} of {label!r} is that method itself. Name another.")
            if label is not None and label not in terms_of:
                top.refuse(
                    f"the {key} of {method.label!r} is {label!r}, and no method has that label. "
                    f"The labels are: {', '.join(terms_of)}."
                )
    for label in terms_of:
        chain = [label]
        while (source := terms_of[chain[-1]]) is not None:
            if source in chain:
                circle = " → ".join([*chain, source])
                top.refuse(f"max_terms goes in a circle: {circle}. Give one of them a number.")
            chain.append(source)
