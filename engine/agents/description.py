"""An agent in a line of text."""

from typing import Literal

from ..tasks.outputs import Amount
from .agent import Agent
from .black_box import BlackBoxAgent
from .function import FunctionAgent
from .network import NetworkAgent
from .onnx_graph import OnnxAgent
from .rule_agent import RuleAgent
from .stacked import StackedAgent, trained
from .table import TableAgent

Kind = Literal["value", "stochastic", "continuous"]


def kind_of(agent: Agent) -> Kind:
    """How it makes its choices, or "continuous" if it has none to make."""
    if all(isinstance(output, Amount) for output in agent.task.outputs):
        return "continuous"
    return "stochastic" if agent.stochastic else "value"


def explained_text(agent: Agent) -> str:
    """What its Shapley values explain."""
    choice = "its action probabilities" if agent.stochastic else "its choice of action"
    texts = (
        "its continuous output" if isinstance(output, Amount) else choice
        for output in agent.task.outputs
    )
    return ", and ".join(dict.fromkeys(texts))


def describe_agent(agent: Agent) -> str:
    """What it is made of, as in "PPO network 4-64-64-2, Tanh"."""
    if isinstance(agent, StackedAgent):
        return f"{describe_agent(agent.inner)}, on {agent.task.frames} stacked frames"
    if isinstance(agent, NetworkAgent):
        hidden = (layer.activation for layer in agent.layers[:-1])
        activation = next((name for name in hidden if name not in ("Identity", "Hardtanh")), "")
        activation = activation or (agent.layers[0].activation if agent.layers[1:] else "linear")
        widths = agent.widths[:1] + [
            len(each.bias) for each in agent.layers if not each.only_scales
        ]
        norm = ", layer normalisation" * any(layer.epsilon for layer in agent.layers)
        return f"{agent.algorithm} network {'-'.join(map(str, widths))}, {activation}{norm}"
    if isinstance(agent, TableAgent):
        return "{}, {:,} states by {} actions".format(agent.algorithm, *agent.layout.scores.shape)
    if isinstance(agent, OnnxAgent):
        return f"ONNX graph, output {agent.output_name}"
    if isinstance(agent, FunctionAgent):
        return f"Python function {agent.reference}"
    if isinstance(agent, RuleAgent):
        return "A rule, as it was before it was refitted"
    return type(agent).__name__


def is_normalised(agent: Agent) -> bool:
    """Whether Shapline normalises states before the agent sees them."""
    agent = trained(agent)
    return isinstance(agent, NetworkAgent | BlackBoxAgent) and bool(agent.normalisations)
