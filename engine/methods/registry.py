"""The methods, with the baselines. Importing this loads none of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from ..core.errors import ShaplineError

if TYPE_CHECKING:
    from ..rules.model import Rule
    from ..tasks.policy import Oracle
    from ..tasks.task import Task
    from .dataset import Dataset
    from .evaluator import Evaluator

Fit = Callable[["Dataset", "Oracle", "Evaluator"], Iterable["Rule"]]
USUAL_BUDGET = 150_000
_MOST_COUNTED_OUTPUTS = 4


@dataclass(frozen=True)
class Method:
    """``fit(dataset, oracle, evaluator)`` yields rules, among which `select` then chooses.

    A method that wants returns as it goes asks the evaluator, and the rules that it has validated
    there are candidates too. A ``baseline`` is for comparisons, and the window does not offer it.
    One that ``departs`` may give a rule that acts unlike the agent. One that ``has_forms`` keeps
    to `Settings.form`. ``summary`` is a phrase, and ``description`` helps to choose a method.
    """

    name: str
    summary: str
    fit: Fit
    default_budget: int = USUAL_BUDGET
    baseline: bool = False
    departs: bool = False
    has_forms: bool = False
    description: str = ""


METHODS: dict[str, Method] = {}


def register_method(method: Method) -> Method:
    METHODS[method.name] = method
    return method


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise ShaplineError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[name]


def default_budget(method: Method, task: "Task") -> int:
    """The method's own for each output, up to four."""
    return method.default_budget * min(len(task.outputs), _MOST_COUNTED_OUTPUTS)


def _from(module: str, function: str = "fit") -> Fit:
    return lambda *given: getattr(import_module(f".{module}", __package__), function)(*given)


for _method in (
    Method(
        "faithful",
        "a rule that imitates the agent",
        _from("faithful"),
        has_forms=True,
        description="What is my agent doing? A small rule that acts as the agent does.",
    ),
    Method(
        "tuned",
        "a controller tuned on return, which may depart from the agent",
        _from("tuned"),
        default_budget=2_000_000,
        departs=True,
        has_forms=True,
        description="The best small controller. It is tuned for return, and may depart from the "
        "agent.",
    ),
    Method(
        "paper",
        "the published steps, with nothing added",
        _from("paper"),
        description="The published steps, with nothing added. They fail on hard tasks.",
    ),
    Method("viper", "a tree on single features", _from("baselines", "viper"), baseline=True),
    Method(
        "viper-differences",
        "a tree on features and their differences",
        _from("baselines", "viper_on_differences"),
        baseline=True,
    ),
    Method(
        "unguided",
        "faithful without the Shapley analysis",
        _from("baselines", "unguided"),
        baseline=True,
        has_forms=True,
    ),
):
    register_method(_method)
