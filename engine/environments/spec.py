"""How an environment is named. Importing this does not import Gymnasium."""

from dataclasses import dataclass, field, replace
from typing import Any

from ..core.errors import ShaplineError
from ..core.user_code import file_name, split_reference
from ..tasks.task import Task

DEFAULT_STEP_CAP = 1000


@dataclass(frozen=True)
class EnvSpec:
    """A recipe for an environment.

    ``name`` is a registered id, ``module:Id`` or ``file.py:factory``. ``kwargs`` are JSON values
    for its constructor. ``time_feature`` appends the share of the episode that remains, as
    sb3-contrib's TimeFeatureWrapper does. ``max_steps`` replaces the environment's time limit.
    ``horizon`` is the step at which the time feature reaches 0, if that is not the time limit.
    With ``from_zero`` actions are sent numbered from 0, wherever their space starts.
    """

    name: str
    kwargs: dict[str, Any] = field(default_factory=dict)
    time_feature: bool = False
    max_steps: int | None = None
    horizon: int | None = None
    from_zero: bool = False

    @property
    def runs_code(self) -> bool:
        """Whether making it runs Python that the user must have named or confirmed."""
        return ":" in self.name

    def is_called(self, name: str) -> bool:
        """Whether ``name`` means this environment, perhaps by another path to its file."""
        ours, theirs = split_reference(self.name), split_reference(name)
        if ours and theirs:
            return (file_name(ours[0]), ours[1]) == (file_name(theirs[0]), theirs[1])
        return name == self.name

    def replaced_by(self, name: str) -> "EnvSpec":
        """The environment that a user names in place of this one, which a file names.

        The same one keeps its settings. Another keeps only those of the policy's own making.
        """
        if self.is_called(name):
            return replace(self, name=name)
        return EnvSpec(name, time_feature=self.time_feature, from_zero=self.from_zero)


@dataclass(frozen=True)
class EnvInfo:
    """What an environment says of itself. ``capped``: it has no time limit but Shapline's."""

    task: Task
    max_steps: int
    capped: bool
    can_render: bool
    frame_rate: float
    notes: tuple[str, ...] = ()
    has_masks: bool = False
    """Whether it has ``action_masks``. Only a policy whose task is masked reads them."""
    reward_threshold: float | None = None
    """The return at which its registration calls it solved."""
    registered_steps: int | None = None
    """The time limit in its Gymnasium spec, which is all that TimeFeatureWrapper looks at."""


def lacks_masks(name: str) -> ShaplineError:
    return ShaplineError(
        f"{name} has no action_masks method, and this policy takes only the actions that it "
        "allows. If training had sb3-contrib's ActionMasker, wrap the environment in that in a "
        "function, and give it with --env file.py:factory."
    )
