"""Choosing a Python file's class or function, or an ONNX file's output, without running it."""

import ast
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QWidget

from .form import PickDialog

Definition = ast.FunctionDef | ast.ClassDef

# The names are only suggestions, and not worth a stall on a huge file.
_LARGEST_BYTES = 300_000


def choose_function(parent: QWidget, path: Path, then: Callable[[str], None]) -> None:
    """Ask which function is the agent. ``then`` gets ``file.py:name``."""
    question = (
        f"Which function in {path.name} takes a batch of states and gives action scores, "
        "or actions?"
    )
    found = sorted(_definitions(path), key=_is_environment)
    _choose(parent, "Python function", question, path, found, then)


def choose_factory(parent: QWidget, path: Path, then: Callable[[str], None]) -> None:
    """Ask which class or function makes the environment. ``then`` gets ``file.py:name``."""
    question = f"Which class or function in {path.name} makes the environment?"
    found = sorted(_definitions(path), key=_is_environment, reverse=True)
    _choose(parent, "Class or function", question, path, found, then)


def choose_output(parent: QWidget, choices: Sequence[str], then: Callable[[str], None]) -> None:
    question = f"This file has {len(choices)} outputs. Which one gives the action or its scores?"
    PickDialog(parent, "ONNX output", question, choices, then).open()


def _choose(
    parent: QWidget,
    title: str,
    question: str,
    path: Path,
    found: Sequence[Definition],
    then: Callable[[str], None],
) -> None:
    PickDialog(
        parent,
        title,
        f"{question}\n\nShapline will run this file, so go on only if you trust it.",
        list(dict.fromkeys(each.name for each in found)),
        lambda name: then(f"{path}:{name}"),
        editable=True,
    ).open()


def _definitions(path: Path) -> list[Definition]:
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST_BYTES:
            return []
        body = ast.parse(path.read_bytes()).body
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return []  # Opening it will say what is wrong.
    return [n for n in body if isinstance(n, Definition) and not n.name.startswith("_")]


def _is_environment(found: Definition) -> bool:
    """Whether it looks like a class of Gymnasium's kind. This only orders the list."""
    bases = found.bases if isinstance(found, ast.ClassDef) else []
    return any("Env" in ast.unparse(base) for base in bases)
