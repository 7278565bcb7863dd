"""Each way of running a file's networks, and the words in which a user picks one."""

from dataclasses import dataclass, replace
from itertools import product

from ..core.errors import ShaplineError
from ..tasks.outputs import Amount, Choice
from .activations import ACTIVATIONS
from .agent import Agent, LoadedAgent
from .drafts import SQUASHES, Draft, Drafts
from .network import NetworkAgent
from .pickles import reading
from .stacked import in_place_of, trained
from .steps import Activation
from .wrapping import quoted

# The commonest first. Any other is used only if the file or the user names it.
_TRIED = ("ReLU", "Tanh", "ELU", "LeakyReLU", "SiLU", "GELU")
# Each is another squash again where the bounds are ±1.
_SAME_ON_UNIT_BOUNDS = ("tanh-unscaled", "tanh-twice", "stretch")
_NEED_BOUNDS = (*_SAME_ON_UNIT_BOUNDS, "sigmoid-unscaled")
_TAKES_PARAMETER = {"leakyrelu": "PReLU", "elu": "AlphaELU"}
_NOT_BY_NAME = ("PReLU", "AlphaELU", "ClippedTanh", "AtomSoftmax")
_BY_NAME = {name.lower(): name for name in ACTIVATIONS if name not in _NOT_BY_NAME}
_BY_NAME |= {"swish": "SiLU", "linear": "Identity", "none": "Identity"}


@dataclass(frozen=True, eq=False)
class Candidate:
    """``answer`` picks it again, and has only what the file leaves open.

    ``acting`` is the ``agent``, behind any stack of frames.
    """

    answer: str
    draft: Draft
    activations: tuple[Activation, ...]
    squash: str
    agent: NetworkAgent
    acting: Agent


@dataclass(frozen=True)
class Answer:
    """What the user said: "relu", "relu+tanh" by layer, or "relu,squash=tanh,network=actor"."""

    activations: tuple[Activation, ...] = ()
    squash: str | None = None
    network: str | None = None

    @classmethod
    def read(cls, text: str) -> "Answer":
        said: dict[str, str] = {}
        for part in filter(None, map(str.strip, text.split(","))):
            key, _, value = (each.strip() for each in part.rpartition("="))
            is_squash = value.lower() in SQUASHES and (bool(said) or value.lower() not in _BY_NAME)
            key = key.lower() or ("squash" if is_squash else "network" if said else "activation")
            if key not in ("activation", "squash", "network") or key in said:
                raise ShaplineError(
                    f"Cannot read the activation {quoted(text)}. Write it as relu, or as "
                    "relu,squash=tanh,network=actor."
                )
            said[key] = value if key == "network" else value.lower()
        if said.get("squash", "clip") not in SQUASHES:
            listed = ", ".join(SQUASHES)
            raise ShaplineError(
                f"There is no squash {quoted(said['squash'])}. Use one of {listed}."
            )
        names = said["activation"].split("+") if "activation" in said else ()
        return cls(tuple(map(_activation, names)), said.get("squash"), said.get("network"))


def candidates(drafts: Drafts, loaded: LoadedAgent, answer: Answer) -> list[Candidate]:
    """Those that the answer leaves, the likeliest first, set up as ``loaded`` is."""
    stand_in = trained(loaded.agent)
    assert isinstance(stand_in, NetworkAgent)
    networks = [draft for draft in drafts.networks if answer.network in (None, draft.name)]
    if not networks:
        listed = ", ".join(draft.name for draft in drafts.networks)
        raise ShaplineError(
            f"{drafts.name} has no network {quoted(answer.network)}: only {listed}."
        )
    first = loaded.task.outputs[0]
    limit = first.high if isinstance(first, Amount) and first.is_bounded else 1.0
    found = []
    for draft in networks:
        squashes = _squashes(draft, loaded)
        if answer.squash and (answer.squash == "argmax") != (squashes == ["argmax"]):
            if loaded.environment and answer.squash == "argmax":
                raise ShaplineError(
                    f"{loaded.environment.name} takes amounts, so argmax is no use."
                )
            if loaded.environment:  # No squash changes which score is the highest.
                answer = replace(answer, squash=None)
        chosen = [answer.squash] if answer.squash else squashes
        for activations, squash in product(_activations(draft, answer, drafts.name), chosen):
            with reading(drafts.name):
                agent = draft.agent(drafts.algorithm, activations, squash, limit)
            agent = replace(agent, normalisations=stand_in.normalisations or agent.normalisations)
            if loaded.environment:
                agent = agent.fitted(stand_in.task, loaded.environment.name)
            names = list(map(_name, activations))
            parts = ["+".join(names[:1] if len(set(names)) == 1 else names)] * bool(names)
            parts += [f"squash={squash}"] * (squashes != [squash])
            parts += [f"network={draft.name}"] * (len(drafts.networks) > 1)
            acting = in_place_of(loaded.agent, agent)
            found.append(Candidate(",".join(parts), draft, activations, squash, agent, acting))
    return found


def _squashes(draft: Draft, loaded: LoadedAgent) -> list[str]:
    outputs = loaded.task.outputs
    if loaded.environment is None and draft.is_whole:
        return ["argmax" if draft.outputs == "choice" else draft.squashes[-1]]
    if loaded.environment is None:
        own = [name for name in draft.squashes if name not in _NEED_BOUNDS]
        return ["argmax"] * (draft.outputs != "amounts") + own * (draft.outputs != "choice")
    amounts = [output for output in outputs if not isinstance(output, Choice)]
    if not amounts:
        return ["argmax"]
    is_unit = all((a.low, a.high) == (-1, 1) or not a.is_bounded for a in amounts)
    return [name for name in draft.squashes if not (is_unit and name in _SAME_ON_UNIT_BOUNDS)]


def _activations(draft: Draft, answer: Answer, agent: str) -> list[tuple[Activation, ...]]:
    count, given = draft.n_unsaid, answer.activations
    if not count:
        if given and not all(activation in draft.steps for activation in given):
            raise ShaplineError(
                f"{agent} stores its own activations, and {_name(given[0])} is not one of them. "
                "To say how its output is squashed, write squash=tanh or squash=clip."
            )
        return [()]
    if len(given) > 1 and len(given) != count:
        raise ShaplineError(f"{agent} needs {count} activations, and {len(given)} were given.")
    if given:
        return [given * (count // len(given))]
    return [(each,) * count for each in dict.fromkeys((*draft.hints, *map(Activation, _TRIED)))]


def _activation(text: str) -> Activation:
    """ "leaky_relu", "nn.LeakyReLU" or, with a slope, "leaky_relu:0.2"."""
    word, _, parameter = text.strip().partition(":")
    key = word.rpartition(".")[2].replace("_", "").replace("-", "")
    if key in _TAKES_PARAMETER and parameter.replace(".", "", 1).isdecimal():
        return Activation(_TAKES_PARAMETER[key], float(parameter))
    if parameter or key not in _BY_NAME:
        listed = ", ".join(_name(Activation(name)) for name in _TRIED)
        raise ShaplineError(
            f"There is no activation {quoted(text)}. Use {listed}, or another of torch.nn's."
        )
    return Activation(_BY_NAME[key])


def _name(activation: Activation) -> str:
    names = {"LeakyReLU": "leaky_relu", "PReLU": "leaky_relu:{:g}", "AlphaELU": "elu:{:g}"}
    name = str(activation.name)
    return names.get(name, name.lower()).format(activation.parameter)
