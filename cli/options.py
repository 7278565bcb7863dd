"""The arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from typer import Argument, Option

from ..engine.core.errors import ShaplineError
from ..engine.core.literals import read_literal

MAX_SEED = 2**32 - 1

AgentSource = Annotated[
    str,
    Argument(metavar="AGENT", help="A file or folder, example:NAME, file.py:name, or a project."),
]
RuleSource = Annotated[
    str, Argument(metavar="RULE", help="A .shapline project, or a rule's text file.")
]
PolicySource = Annotated[
    str, Argument(metavar="POLICY", help="An agent, a .shapline project, or a rule's text file.")
]

ProjectFile = Annotated[
    Path | None,
    Option("-o", "--output", metavar="R.shapline", help="Save a project. Else only print."),
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[
    int, Option("--seed", metavar="S", min=0, max=MAX_SEED, help="The same seed repeats a result.")
]
Episodes = Annotated[
    int, Option("--episodes", metavar="N", min=1, max=1_000_000, help="How many episodes to score.")
]
Seconds = Annotated[
    float | None,
    Option(
        "--seconds",
        metavar="N",
        help="A time limit. The budget and the episodes are fitted to it: any given are caps.",
    ),
]
Count = Annotated[
    int, Option("--count", metavar="N", min=1, help="How many states get a Shapley vector.")
]
Require = Annotated[
    list[str] | None,
    Option(
        "--require",
        metavar="R",
        help='A requirement over whole episodes, such as "always water_C < 90". Repeatable.',
    ),
]
Workers = Annotated[
    int | None,
    Option("--workers", metavar="N", min=1, max=1024, help="Processes. Default: one per core."),
]
Env = Annotated[
    str | None,
    Option("--env", metavar="ID", help="A Gymnasium id, module:Id or file.py:factory."),
]
EnvArgs = Annotated[
    list[str] | None,
    Option("--env-arg", metavar="KEY=VALUE", help="An argument of the environment. Repeatable."),
]
MaxSteps = Annotated[
    int | None, Option("--max-steps", metavar="N", min=1, help="End each episode after N steps.")
]
TimeFeature = Annotated[
    bool | None,
    Option(
        "--time-feature/--no-time-feature",
        help="Whether the last input is the share of the episode that remains.",
    ),
]
Normalize = Annotated[
    Path | None,
    Option(
        "--normalize",
        metavar="FILE",
        help="The agent's VecNormalize file, or JSON or .npz with mean and var.",
    ),
]
OnnxOutput = Annotated[
    str | None, Option("--onnx-output", metavar="NAME", help="Which output of an ONNX file acts.")
]
Activation = Annotated[
    str | None,
    Option(
        "--activation",
        metavar="NAME",
        help="What a file of weights does not say: relu, or relu,squash=tanh,network=actor.",
    ),
]
FeatureNames = Annotated[
    str | None,
    Option("--feature-names", metavar="A,B,...", help="Name the features, as name or name:unit."),
]
ActionNames = Annotated[
    str | None, Option("--action-names", metavar="A,B,...", help="Name the actions or outputs.")
]
OutputNames = Annotated[
    list[str] | None,
    Option(
        "--output-names",
        metavar="NAME=A,B,...",
        help="Name an output and its actions, or a number as name:unit. Once for each, in order.",
    ),
]
ValueNames = Annotated[
    list[str] | None,
    Option(
        "--value-names", metavar="FEATURE=A,B,...", help="Name a category's values. Repeatable."
    ),
]
QuantityNames = Annotated[
    list[str] | None,
    Option("--quantity-names", metavar="OLD=NEW,...", help="Rename a rule's named quantities."),
]
Inputs = Annotated[
    str | None, Option("--inputs", metavar="A,B,...", help="A log's inputs. Default: a guess.")
]
Outputs = Annotated[
    str | None, Option("--outputs", metavar="U,...", help="A log's outputs. Default: a guess.")
]
Time = Annotated[
    str | None,
    Option("--time", metavar="T", help='A log\'s column of seconds or timestamps. "" is none.'),
]
Episode = Annotated[
    str | None,
    Option("--episode", metavar="E", help='A log\'s column that names each run. "" is none.'),
]
Trust = Annotated[
    bool, Option("--trust", help="Run the Python that a project or a rule's file names.")
]


@dataclass(frozen=True)
class Setup:
    """How an agent or a rule is opened. `with_setup` makes each field an option."""

    env: Env = None
    env_args: EnvArgs = None
    max_steps: MaxSteps = None
    time_feature: TimeFeature = None
    normalize: Normalize = None
    onnx_output: OnnxOutput = None
    activation: Activation = None
    feature_names: FeatureNames = None
    value_names: ValueNames = None
    action_names: ActionNames = None
    output_names: OutputNames = None
    quantity_names: QuantityNames = None
    trust: Trust = False


def with_setup(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `Setup` in place of a command's ``setup`` parameter."""
    shared = inspect.signature(Setup).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "setup"]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]

    @functools.wraps(command)
    def expanded(**arguments: Any) -> None:
        setup = Setup(**{name: arguments.pop(name) for name in shared})
        command(setup=setup, **arguments)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {p.name: p.annotation for p in parameters}
    return expanded


def setup_words(setup: Setup) -> list[str]:
    """The options that give this setup again."""
    words: list[str] = []
    for name, hint in get_type_hints(Setup, include_extras=True).items():
        value, option = getattr(setup, name), hint.__metadata__[0]
        on, _, off = option.default.partition("/")  # In Annotated, Typer keeps the name there.
        if isinstance(value, bool):
            words += filter(None, [on if value else off])
        elif value is not None:
            each = value if isinstance(value, list) else [value]
            words += (word for item in each for word in (on, str(item)))
    return words


def keyword_arguments(pairs: Iterable[str], option: str) -> dict[str, Any]:
    """Read KEY=VALUE pairs. A value is JSON or a Python literal, or else plain text."""
    arguments = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise ShaplineError(f"{option} takes KEY=VALUE, such as gravity=-5, not {pair!r}.")
        arguments[key] = read_literal(value)
    return arguments


def budget_steps(text: str | None) -> tuple[int | None, int | None]:
    """The budget, and the step count at which the search is to end, if that is given too."""
    from ..engine.methods.results import read_budget

    return (None, None) if text is None else read_budget(text, "--budget")
