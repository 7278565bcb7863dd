"""What the files around an agent say of how it was trained. They are data: nothing in them runs.

Shapline keeps ``shapline.json`` inside the zip. The RL Zoo keeps ``args.yml`` and ``config.yml``
in a folder beside it. A Hugging Face repository has those, ``env_kwargs.yml`` and a model card
next to it.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from ..core.errors import ShaplineError
from ..core.limits import MEGABYTE, OverLimit, over_limit
from ..core.literals import read_literal
from ..core.reading import decode_text
from ..environments.catalogue import id_in_name
from .entries import Entry
from .pickles import reading

_MAX_BYTES = MEGABYTE
_MAX_ALIASES = 24
_WRAPPER_HORIZON = 1000  # TimeFeatureWrapper's default.
_CHECKPOINT = re.compile(r"best_model|rl_model_\d+_steps")
# Wrappers that change neither what the agent sees nor what its actions do.
_INERT_WRAPPERS = {
    *("Monitor", "VecMonitor", "RecordEpisodeStatistics", "RecordVideo", "VecCheckNan"),
    *("FlattenObservation", "ClipAction", "OrderEnforcing"),
}
SB3_STACK, GYMNASIUM_STACK = "VecFrameStack", "FrameStackObservation"


class Stack(NamedTuple):
    """Frames before an episode's start are ``zeros``, or else copies of its first."""

    frames: int
    wrapper: str
    zeros: bool


@dataclass
class SideFiles:
    """``folder`` holds the agent's settings. ``source`` is the file that names ``environment``.

    ``normalised`` is None where no file says. ``unapplied`` names what stood between the agent
    and its environment that Shapline cannot put there. ``max_steps`` is the shortest TimeLimit.
    ``horizon`` is the last one inside the time feature's wrapper, which has ``fallback_horizon``
    for a task with no limit.
    """

    folder: Entry | None = None
    source: str = ""
    environment: str | None = None
    kwargs: dict[str, Any] = field(default_factory=dict)
    time_feature: bool = False
    max_steps: int | None = None
    horizon: int | None = None
    fallback_horizon: int = _WRAPPER_HORIZON
    from_zero: bool = False
    normalised: bool | None = None
    stack: Stack | None = None
    unapplied: list[str] = field(default_factory=list)

    @property
    def is_own(self) -> bool:
        """Whether Shapline trained the agent."""
        return self.source == "shapline.json"


def read_side_files(agent: Entry) -> SideFiles:
    if "shapline.json" in agent.children:
        return _read_own_record(agent)
    side = SideFiles(_settings_folder(agent))
    if side.folder is None:
        return side
    files = side.folder.children
    arguments, config = (_read_yaml(files.get(name)) for name in ("args.yml", "config.yml"))
    if isinstance(arguments.get("env"), str):
        side.source, side.environment = "args.yml", arguments["env"].strip()
    elif named := _read_model_card(files.get("README.md")):
        side.source, side.environment = "README.md", named
    if side.folder is agent.parent and _contradicts(agent, side.environment):
        return SideFiles()
    with reading(f"The settings beside {agent.name}"):
        # What was given on the RL Zoo's command line overrides its configuration.
        config |= arguments.get("hyperparams") or {}
        for kwargs in (config.get("env_kwargs"), arguments.get("env_kwargs")):
            _add_kwargs(side, kwargs)
        _add_kwargs(side, _read_yaml(files.get("env_kwargs.yml")))
        _add_config(side, config)
    if side.environment is None or id_in_name(side.environment):
        side.kwargs = {key: _unquoted(value) for key, value in side.kwargs.items()}
    return side


def _read_own_record(agent: Entry) -> SideFiles:
    side = SideFiles(agent, "shapline.json", normalised="vecnormalize.pkl" in agent.children)
    with reading(f"shapline.json in {agent.name}"):
        spec = json.loads(agent.children["shapline.json"].read(_MAX_BYTES))["environment"]
        side.environment = spec["name"].strip()
        side.time_feature = bool(spec.get("time_feature"))
        side.max_steps, side.horizon = _steps(spec.get("max_steps")), _steps(spec.get("horizon"))
        side.from_zero = bool(spec.get("from_zero"))
        _add_kwargs(side, spec.get("kwargs"))
    return side


def has_settings(folder: Entry | None) -> bool:
    return folder is not None and bool(folder.files("args.yml", "config.yml"))


def _settings_folder(agent: Entry) -> Entry | None:
    if has_settings(agent) or agent.parent is None:
        return agent
    parent = agent.parent
    if has_settings(named := parent.children.get(agent.stem)):
        return named
    if has_settings(parent):
        return parent
    alone = len(parent.files(".zip")) <= 1
    if alone or _CHECKPOINT.fullmatch(agent.stem):
        # The RL Zoo names a run's folder Id_1, and the folder of its settings Id.
        for name, folder in parent.children.items():
            if (parent.name.startswith(name) or id_in_name(name)) and has_settings(folder):
                return None if _contradicts(agent, id_in_name(name)) else folder
    return parent


def _contradicts(agent: Entry, environment: str | None) -> bool:
    """Whether the agent's name shows that settings for ``environment`` are another agent's."""
    ours, theirs = id_in_name(agent.stem), id_in_name(environment or "")
    return bool(ours and theirs and ours.rpartition("-")[0] != theirs.rpartition("-")[0])


def _add_kwargs(side: SideFiles, kwargs: object) -> None:
    if not kwargs:
        return
    if not isinstance(kwargs, dict):
        side.unapplied.append("env_kwargs that are Python")
        return
    for key, value in kwargs.items():
        if key != "render_mode":
            try:
                side.kwargs[str(key)] = json.loads(json.dumps(value))
            except (TypeError, ValueError):
                side.unapplied.append(f"a Python object as the environment argument {key}")


def _unquoted(value: Any) -> Any:
    """A quoted number or boolean as itself. None of Gymnasium's own tasks wants one as text."""
    meant = read_literal(value) if isinstance(value, str) else value
    return meant if isinstance(meant, int | float) else value


def _add_config(side: SideFiles, config: dict[str, Any]) -> None:
    if "normalize" in config:
        # A boolean, a mapping, or the text of a Python dict.
        setting = str(config["normalize"]).strip().lower()
        off = setting in ("false", "none", "0", "{}") or re.search(r"norm_obs\W+false", setting)
        side.normalised = not off
    elif "policy" in config and "n_timesteps" in config:
        side.normalised = False  # The RL Zoo's default.
    _add_stack(side, Stack(int(config.get("frame_stack") or 1), SB3_STACK, True))
    for key in ("env_wrapper", "vec_env_wrapper"):
        wrappers = config.get(key) or []
        for wrapper in wrappers if isinstance(wrappers, list) else [wrappers]:
            with_options = wrapper if isinstance(wrapper, dict) else {str(wrapper): None}
            for name, options in with_options.items():
                _add_wrapper(side, str(name).rpartition(".")[2].strip(), options or {})


def _add_wrapper(side: SideFiles, name: str, options: dict[str, Any]) -> None:
    size = options.get("stack_size") or options.get("num_stack")
    padding = options.get("padding_type", "reset")
    if name == "TimeFeatureWrapper" and not options.get("test_mode"):
        side.time_feature = True
        side.fallback_horizon = _steps(options.get("max_steps")) or _WRAPPER_HORIZON
    elif name == "TimeLimit":
        steps = _steps(options.get("max_episode_steps"))
        side.max_steps = min(filter(None, (side.max_steps, steps)), default=None)
        if not side.time_feature:
            side.horizon = steps
    elif name == SB3_STACK and "n_stack" in options:
        _add_stack(side, Stack(int(options["n_stack"]), name, True))
    elif name in (GYMNASIUM_STACK, "FrameStack") and size and padding in ("reset", "zero"):
        _add_stack(side, Stack(int(size), GYMNASIUM_STACK, padding == "zero"))
    elif name not in _INERT_WRAPPERS:
        side.unapplied.append(f"the wrapper {name}")


def _add_stack(side: SideFiles, stack: Stack) -> None:
    if stack.frames > 1 and side.stack:
        side.unapplied.append("a stack of stacked frames")
    elif stack.frames > 1:
        side.stack = stack


def _steps(value: Any) -> int | None:
    if value is not None and int(value) < 1:
        raise ValueError("a time limit must be positive")
    return None if value is None else int(value)


@dataclass(frozen=True)
class _PythonObject:
    """Stands where the YAML asks for an object to be built."""

    name: str

    def __str__(self) -> str:
        return self.name


class _Loader(yaml.SafeLoader):
    """Safe loading, plus the tags that the RL Zoo writes."""

    def construct_python(self, tag: str, node: Any) -> object:
        if tag == "tuple":
            return self.construct_sequence(node, deep=True)
        if tag == "object/apply:collections.OrderedDict":
            return dict(*self.construct_sequence(node, deep=True))
        return _PythonObject(tag.rpartition(":")[2])


_Loader.add_multi_constructor("tag:yaml.org,2002:python/", _Loader.construct_python)
# YAML 1.1, which PyYAML follows, takes 1e-3 for text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def _read_yaml(file: Entry | None) -> dict[str, Any]:
    if file is None:
        return {}
    with reading(file.name):
        try:
            text = _decoded(file)
            aliases = sum(isinstance(e, yaml.AliasEvent) for e in yaml.parse(text, _Loader))
            if aliases > _MAX_ALIASES:  # Nested aliases grow exponentially.
                raise OverLimit(f"has {over_limit(aliases, 'aliases', _MAX_ALIASES)}")
            content = yaml.load(text, _Loader)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            raise ShaplineError(
                f"{file.name}, beside the agent, is not valid YAML"
                f"{f' at line {mark.line + 1}' if mark else ''}. Mend it, or move it away.",
                str(error),
            ) from error
    return content if isinstance(content, dict) else {}


def _read_model_card(file: Entry | None) -> str | None:
    """The environment in a Hugging Face model card's header. Any other README names none."""
    with suppress(ShaplineError, yaml.YAMLError), reading("The model card"):
        if file and (header := re.match(r"\s*---(.*?)\n---", _decoded(file), re.DOTALL)):
            card = yaml.load(header[1], _Loader)
            return card["model-index"][0]["results"][0]["dataset"]["name"].strip() or None
    return None


def _decoded(file: Entry) -> str:
    text = decode_text(file.read(_MAX_BYTES))
    if text is None:
        raise ShaplineError(
            f"{file.name}, beside the agent, is not text. Mend it, or move it away."
        )
    return text
