"""The agents that come with Shapline."""

from dataclasses import dataclass
from pathlib import Path

from ..core.errors import ShaplineError

PREFIX = "example:"
_FOLDER = Path(__file__).parents[2] / "assets" / "agents"


@dataclass(frozen=True)
class Example:
    """``name`` is as in ppo-CartPole-v1: the algorithm, then the environment."""

    name: str
    algorithm: str
    environment: str
    path: Path

    @property
    def source(self) -> str:
        """What `open_agent` and the command line take."""
        return PREFIX + self.name


def examples() -> tuple[Example, ...]:
    """Every bundled agent, by environment and then algorithm."""
    found = []
    for path in _FOLDER.glob("*.zip"):
        algorithm, _, environment = path.stem.partition("-")
        found.append(Example(path.stem, algorithm, environment, path))
    return tuple(sorted(found, key=lambda example: (example.environment, example.algorithm)))


def find_example(name: str) -> Example:
    for example in examples():
        if example.name.lower() == name.strip().lower():
            return example
    names = ", ".join(example.name for example in examples())
    raise ShaplineError(f"There is no example {name!r}. The examples are: {names}.")
