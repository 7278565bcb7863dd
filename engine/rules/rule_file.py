"""A rule's text file: the environment that it names, and the rule with or without one."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.errors import ShaplineError
from ..core.limits import MAX_FEATURES, MAX_RULE_CHARACTERS
from ..core.reading import decode_text, read_bytes
from ..core.signature import Signature
from ..core.user_code import relocated
from ..core.workers import WorkerPool
from ..environments.spec import TIME_FEATURE, EnvSpec
from .declarations import Declarations, declared_environment, read_declarations
from .names import alias_index
from .parse import named_environment
from .tokens import Token, tokenize

_AGENT_SUFFIXES = (".zip", ".onnx", ".py", ".pkl", ".pth", ".pt")
# JSON has a weight for every feature, and so is far longer than the text of the same rule.
_MAX_BYTES = 64 * MAX_RULE_CHARACTERS


def is_rule_file(source: str) -> bool:
    """Whether it is text or JSON, and so not an agent."""
    path = Path(source)
    if path.suffix.lower() in _AGENT_SUFFIXES:
        return False
    if not os.path.isfile(source):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        return os.path.exists(source) and not os.path.isdir(source)  # noqa: PTH110, PTH112
    try:
        with path.open("rb") as stream:
            return decode_text(stream.read(1024), whole=False) is not None
    except OSError:
        return False


def read_rule_text(path: Path) -> str:
    text = decode_text(read_bytes(path, _MAX_BYTES))
    if text is None:
        raise ShaplineError(f"{path} is not text. Give a rule's text file or a project.")
    return text


@dataclass(frozen=True)
class RuleFile:
    """A file that has been read, but not yet parsed: that needs a signature."""

    text: str
    declared: Declarations
    tokens: tuple[Token, ...]

    @classmethod
    def of(cls, text: str) -> "RuleFile":
        tokens = tuple(tokenize(text))  # First, since it refuses a text that is too long.
        return cls(text, read_declarations(text), tokens)

    def environment(self, folder: Path, name: str = "") -> EnvSpec | None:
        """The one on the first line, or else ``name``. It may be unknown, or untrusted code.

        A file.py that is not where the line says is looked for in ``folder``.
        """
        name = named_environment(self.text) or name
        return declared_environment(relocated(name, folder), self.declared) if name else None

    def task(
        self, spec: EnvSpec, pool: WorkerPool, infer_time_feature: bool = True
    ) -> tuple[EnvSpec, Signature]:
        """The environment, with the time feature if the rule reads it, and its signature.

        This runs the Python that ``spec`` names, in a worker.
        """
        from ..environments.make import describe

        signature = describe(spec, pool).signature
        if infer_time_feature and self._needs_time_feature(signature):
            spec = replace(spec, time_feature=True)
            signature = describe(spec, pool).signature
        return spec, signature

    def _needs_time_feature(self, signature: Signature) -> bool:
        """Whether it reads the time feature, which ``signature`` lacks, without declaring it."""
        own = (*signature.feature_names, *self.declared.get("features", ()))
        mentions = any(t.is_name and t.text.lower() == TIME_FEATURE.name for t in self.tokens)
        return mentions and TIME_FEATURE.name not in (name.lower() for name in own)

    def own_signature(self, n_features: int = 0, n_actions: int = 0) -> Signature:
        """With no environment: the size that is declared or given, or else that aliases reach."""
        actions = self.declared.get("actions") or self.declared.get("outputs") or ()
        signs = {token.text for token in self.tokens if token.kind in ("sign", "keyword")}
        continuous = "outputs" in self.declared or ("=" in signs and "highest" not in signs)
        return Signature.unnamed(
            len(self.declared.get("features", ())) or n_features or self._reach("s"),
            len(actions) or n_actions or self._reach("a"),
            "actions" in self.declared or not continuous,
        )

    def _reach(self, prefix: str) -> int:
        indices = (alias_index(t.text, prefix) or 0 for t in self.tokens if t.kind == "word")
        return min(max(indices, default=0) + 1, MAX_FEATURES)
