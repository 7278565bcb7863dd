"""How each recent agent was set up, so that it opens again as the user left it."""

import json
from dataclasses import asdict
from pathlib import Path

from PySide6.QtCore import QSettings

from ...engine.environments.spec import EnvSpec
from ...engine.opening.request import Request

_KEPT = 16


def remember_setup(preferences: QSettings, request: Request) -> None:
    """Only what the user chose is kept. The rest is found afresh at each opening."""
    setups = _read(preferences)
    setups.pop(request.anchored, None)
    setups[request.anchored] = [
        asdict(request.environment) if request.environment else None,
        str(request.normalize.absolute()) if request.normalize else None,
        request.output,
        *([request.activation] if request.activation else []),
    ]
    preferences.setValue("setups", json.dumps(dict(list(setups.items())[-_KEPT:])))


def recall_setup(preferences: QSettings, source: str) -> Request:
    match _read(preferences).get(source):
        case [dict() | None as environment, str() | None as file, str() | None as output, *rest]:
            try:
                spec = EnvSpec(**environment) if environment else None
            except TypeError:  # Written by another version.
                spec = None
            activation = rest[0] if rest and isinstance(rest[0], str) else None
            statistics = Path(file) if file else None
            return Request(source, spec, statistics, output, activation=activation)
    return Request(source)


def _read(preferences: QSettings) -> dict[str, object]:
    try:
        setups = json.loads(str(preferences.value("setups", "{}")))
    except ValueError:
        return {}
    return setups if isinstance(setups, dict) else {}
