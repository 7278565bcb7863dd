"""A rule's text file: the environment that it names, and the rule with or without one."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.errors import ShaplineError
from ..core.limits import MAX_FEATURES, MAX_RULE_CHARACTERS
from ..core.reading import decode_text, read_bytes, read_head
from ..core.user_code import relocated
from ..core.workers import WorkerPool
from ..environments.spec import EnvInfo, EnvSpec
from ..tasks.task import TIME_FEATURE, Task
from .comments import named_environment
from .declarations import Declarations, declared_environment, read_declarations
from .declared_task import unnamed_task, with_declared_columns, with_declared_names
from .model import Rule
from .names import alias_index
from .parse import parse_rule
from .tokens import RuleSyntaxError, Token, defined_names, tokenize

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
        return read_head(path, 1024) is not None
    except OSError:
        return False


def read_rule_text(path: Path) -> str:
    text = decode_text(read_bytes(path, _MAX_BYTES))
    if text is None:
        raise ShaplineError(f"{path} is not text. Give a rule's text file or a project.")
    return text


@dataclass(frozen=True)
class RuleFile:
    """A file that has been read, but not yet parsed: that needs a task."""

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

    def described(
        self, spec: EnvSpec, pool: WorkerPool, infer_time_feature: bool = True
    ) -> tuple[EnvSpec, EnvInfo]:
        """The environment, with the time feature if the rule reads it, and what it says.

        This runs the Python that ``spec`` names, in a worker.
        """
        from ..environments.make import describe

        info = describe(spec, pool)
        if infer_time_feature and self._needs_time_feature(info.task):
            spec = replace(spec, time_feature=True)
            info = describe(spec, pool)
        return spec, info

    def _needs_time_feature(self, task: Task) -> bool:
        """Whether it reads the time feature, which ``task`` lacks, without declaring it."""
        own = (
            *task.feature_names,
            *(name for key in ("features", "categories") for name in self.declared.get(key, ())),
            *(name.text for name in defined_names(self.tokens)),
        )
        mentions = any(t.is_name and t.text.lower() == TIME_FEATURE.name for t in self.tokens)
        return mentions and TIME_FEATURE.name not in (name.lower() for name in own)

    def own_task(self, n_features: int = 0, n_actions: int = 0) -> Task:
        """With no environment: the size that is declared or given, or else that aliases reach."""
        actions = self.declared.get("actions") or self.declared.get("outputs") or ()
        return unnamed_task(
            self.declared,
            len(self.declared.get("features", ())) or n_features or self._reach("s"),
            len(actions) or n_actions or self._reach("a"),
            "actions" in self.declared or not ("outputs" in self.declared or self._has_amounts()),
        )

    def rule(self, task: Task, rename: Callable[[Task], Task] | None = None) -> Rule:
        """The rule for a task, with the declared names and then those that ``rename`` gives.

        The text may be written in the last names, in the declared ones, or in the task's own.
        """
        masked, frames = task.masked or self.declared.get("masked", False), task.frames
        task = task.with_frames(1).unmasked
        declared = with_declared_names(task, self.declared)
        final = rename(declared) if rename else declared
        errors = []
        for names in dict.fromkeys([final, declared, with_declared_columns(task, self.declared)]):
            try:
                if names.observation == final.observation:
                    rule = parse_rule(self.text, names.with_masks(masked).with_frames(frames))
                    return replace(rule, task=final.with_masks(masked).with_frames(frames))
            except RuleSyntaxError as error:
                errors.append(error)
        raise max(errors, key=lambda error: (error.line, error.column))

    @property
    def size_is_guessed(self) -> bool:
        """Whether `own_task` has only as many features as the aliases reach."""
        return not self.declared.keys() & {"features", "states", "observation"}

    @property
    def lacks_bounds(self) -> bool:
        """Whether it says ``clip``, which does nothing in `own_task`."""
        has_bounds = self.declared.keys() & {"bounds", "action"}
        return not has_bounds and any(token.means("clip") for token in self.tokens)

    def _has_amounts(self) -> bool:
        """Whether it has ``a0 = …`` or the heading ``a0:``, and these are not scores."""
        tokens, defined = self.tokens, set(defined_names(self.tokens))
        if any(token.means("highest") for token in tokens):
            return False
        for before, name, sign in zip((tokens[-1], *tokens), tokens, tokens[1:], strict=False):
            is_output = name.is_name and name not in defined and not name.says("action")
            starts_line = before.line != name.line or before.kind == "end"
            is_heading = starts_line and alias_index(name.text, "a") is not None
            if (is_output and sign.means("=")) or (is_heading and sign.means(":")):
                return True
        return False

    def _reach(self, prefix: str) -> int:
        words = [token.text for token in self.tokens if token.kind == "word"]
        words += [
            *self.declared.get("valid", ()),
            *map(str, self.declared.get("safe", {}).values()),
        ]
        indices = (alias_index(word.removesuffix("²"), prefix) or 0 for word in words)
        return min(max(indices, default=0) + 1, MAX_FEATURES)
