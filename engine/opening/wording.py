"""The only thing in which the front ends differ when they open a file: what they call things."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    """How messages name each part of a request. The defaults suit a window."""

    trust: str = "your consent"
    environment: str = "an environment"
    normalize: str = "the normalisation"
    output: str = "the ONNX output"
    activation: str = "--activation"
    """A project keeps the remark on a guess, so a window rewords this as it shows it."""
    features: str = "The list of features"
    values: str = "The list of values"
    outputs: str = "The list of outputs"
    actions: str = "The list of actions"
    to_trust: str = "confirm it"
    """Completes "If you trust it, …"."""
    no_agent: str = "There is no agent to fit this rule to. Open one, or fit the rule to return."
    no_environment: str = "{source} does not name its environment. Choose one."
    no_rule: str = "{source} has no rule yet. Extract one."
    not_a_rule: str = "{source} is not a project or a rule's text."
    """In these three, ``{quoted}`` is the source as a shell takes it."""
