"""Names as a script gives them."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..core.errors import ShaplineError
from ..opening.names import Label, Names

OutputNames = Mapping[str, Iterable[str] | None] | Iterable[str]
ValueNames = Mapping[str, Iterable[str]] | Mapping[int, Iterable[str]]


def names_from(
    features: Iterable[str] | None,
    values: ValueNames | None,
    actions: Iterable[str] | None,
    outputs: OutputNames | None,
) -> Names:
    if not isinstance(values, Mapping | None):
        raise ShaplineError('value_names takes a dict, such as {"mode": ["eco", "comfort"]}.')
    texts = _texts("output_names", outputs)
    own = outputs.values() if isinstance(outputs, Mapping) else [None] * len(texts)
    return Names(
        features=tuple(map(Label.read, _texts("feature_names", features))),
        outputs=tuple(map(Label.read, texts, (_texts("output_names", each) for each in own))),
        actions=tuple(map(Label.read, _texts("action_names", actions))),
        values=tuple(
            Label(str(feature), values=_texts("value_names", each))
            for feature, each in (values or {}).items()
        ),
    )


def _texts(keyword: str, names: Any) -> tuple[str, ...]:
    if names is None:
        return ()
    if isinstance(names, Iterable) and not isinstance(names, str):
        texts = tuple(names)
        if all(isinstance(text, str) for text in texts):
            return tuple(map(str, texts))
    raise ShaplineError(f'{keyword} takes lists of names, such as ["off", "on"], not {names!r}.')
