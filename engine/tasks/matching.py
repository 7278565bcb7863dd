"""Whether a policy's task is an environment's, and what to say when it is not."""

from ..core.errors import ShaplineError
from .codec import Codec
from .outputs import Amount
from .task import Task


def check_fits(ours: Task, theirs: Task, policy: str, environment: str) -> None:
    """Refuse an environment whose spaces are not those that a rule was made for."""
    if reason := observation_mismatch(ours, theirs, environment) or action_mismatch(
        ours, theirs, environment
    ):
        raise ShaplineError(f"{policy} {reason}. Give the environment that it was made for.")


def observation_mismatch(ours: Task, theirs: Task, environment: str) -> str:
    """What differs, in words that follow "This agent". Empty if nothing does.

    Keys may come in any order, and a Box may have any shape of the same size.
    """
    widths = [task.observation.one_hot_width + task.time_feature for task in (ours, theirs)]
    if widths[0] != widths[1] and ours.observation.only and theirs.observation.only:
        return f"takes {widths[0]} inputs; {environment} gives {widths[1]}"
    if ours.time_feature != theirs.time_feature:
        return f"takes {widths[0]} inputs; {environment} gives {widths[1]}, counting the time"
    if reads_flattened(ours.observation, theirs.observation):
        return ""
    return _part_mismatch(ours.observation, theirs.observation, "observation", environment)


def reads_flattened(ours: Codec, theirs: Codec) -> bool:
    """Whether a policy takes a vector that is another kind of observation, flattened."""
    is_box = [bool(codec.only and codec.only.kind == "Box") for codec in (ours, theirs)]
    return is_box == [True, False] and ours.width == theirs.one_hot_width


def action_mismatch(ours: Task, theirs: Task, environment: str) -> str:
    """As `observation_mismatch`, for the outputs, whose order matters."""
    if len(ours.outputs) != len(theirs.outputs) or len(ours.outputs) == 1:
        has, takes = _outputs_summary(ours), _outputs_summary(theirs)
        return f"has {has}; {environment} takes {takes}" if has != takes else ""
    for number, (has_one, takes_one) in enumerate(zip(ours.outputs, theirs.outputs, strict=True)):
        if has_one.summary != takes_one.summary:
            return (
                f"has {has_one.summary} for output {number} ({takes_one.name}); "
                f"{environment} takes {takes_one.summary}"
            )
    paths = [[part.place for part in task.action.parts] for task in (ours, theirs)]
    if not (ours.action.only or theirs.action.only) and paths[0] != paths[1]:
        return f"gives action{', '.join(paths[0])}; {environment} takes {', '.join(paths[1])}"
    return ""


def _outputs_summary(task: Task) -> str:
    count = len(task.outputs)
    if all(isinstance(output, Amount) for output in task.outputs):
        return f"{count} continuous output{'s' * (count != 1)}"
    if count == 1:
        return task.outputs[0].summary
    listed = ", ".join(f"{output.name}: {output.summary}" for output in task.outputs[:6])
    return f"{count} outputs ({listed}{', …' * (count > 6)})"


def _part_mismatch(ours: Codec, theirs: Codec, role: str, environment: str) -> str:
    given = {part.path: part for part in theirs.parts}
    offered = ", ".join(f"{role}{p.place}: {p.summary}" for p in theirs.parts[:12])
    for part in ours.parts:
        other = given.pop(part.path, None)
        if other is None:
            return f"reads {role}{part.place}: {part.summary}; {environment} gives only {offered}"
        if part.size != other.size or (part.counts and part.counts != other.counts):
            return (
                f"takes {part.summary} at {role}{part.place}; {environment} gives {other.summary}"
            )
    for extra in given.values():
        return f"does not read {role}{extra.place}; {environment} gives {extra.summary} there"
    return ""
