"""From version 1 of the project format to version 2, on the stored JSON and arrays.

Version 1 had signatures in place of tasks, a feature for each state of a Discrete observation, a
flat array for discrete actions, and one clustering for all outputs. Rules, typed text and checks
are text, which keeps its meaning. The Structs here state only what is read in order to migrate:
everything else is carried over, and is checked as version 2.
"""

import math
from functools import cache
from typing import Annotated, Any

import msgspec
import numpy as np

from ..core.arrays import Array
from ..core.limits import MAX_ACTIONS, MAX_FEATURES
from ..rules.released import task_of_version_1
from ..tasks.outputs import Amount
from ..tasks.stored import MAX_AXES, StoredTask, ends
from ..tasks.task import Task
from .records import Arrays, Damaged, Index, StoredArray, checked
from .validation import check_array, length_of

Start = Annotated[int, msgspec.Meta(gt=-(2**31), lt=2**31)]
Record = dict[str, Any]


class _Variable(msgspec.Struct):
    name: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        ends(self.low, self.high)


class _Signature(msgspec.Struct):
    features: Annotated[list[_Variable], msgspec.Meta(min_length=1, max_length=MAX_FEATURES)]
    actions: Annotated[list[_Variable], msgspec.Meta(min_length=1, max_length=MAX_ACTIONS)]
    discrete: bool
    first_action: Start = 0
    first_state: Start | None = None
    action_shape: Annotated[tuple[Index, ...], msgspec.Meta(max_length=MAX_AXES)] | None = None
    time_feature: bool = False


class _Signed(msgspec.Struct):
    signature: Index


class _Subject(_Signed):
    agent: Record


class _Candidate(msgspec.Struct):
    rule: _Signed


class _TradeOff(msgspec.Struct):
    candidates: list[_Candidate]
    paper: _Candidate | None = None


class _Explanation(msgspec.Struct, frozen=True):
    states: StoredArray
    values: StoredArray
    errors: StoredArray | None = None


class _Analysis(msgspec.Struct, frozen=True):
    explanation: _Explanation
    actions: StoredArray
    cluster_actions: StoredArray
    clusters: StoredArray
    boundary: StoredArray


class _Settings(msgspec.Struct):
    features: list[Index] | None = None


class _Extraction(msgspec.Struct):
    settings: _Settings
    analysis: _Analysis
    trade_off: _TradeOff


class _Result(_Candidate):
    extraction: _Extraction | None


class _Project(msgspec.Struct):
    subject: _Subject
    results: list[_Result]


class _Index(msgspec.Struct):
    signatures: list[_Signature]
    project: _Project


def from_version_1(index: Record, arrays: Arrays) -> Record:
    """Rewrite ``index`` as version 2 has it. The arrays that change are added to ``arrays``."""
    old, project = checked(index, _Index), index["project"]
    if old.project.subject.signature >= len(old.signatures):
        raise Damaged("project.subject refers to a signature that is not there")
    own = old.signatures[old.project.subject.signature]
    index["tasks"] = [_task_record(each, own, i) for i, each in enumerate(old.signatures)]
    project["loaded"] = loaded = project.pop("subject")
    loaded["agent"]["task"] = loaded.pop("signature")

    # Results that shared their arrays still do.
    analysis_of = cache(lambda analysis: _analysis(analysis, own, arrays))
    for result, record in zip(old.project.results, project["results"], strict=True):
        ruled = [record]
        if result.extraction:
            extraction, trade_off = record["extraction"], record["extraction"]["trade_off"]
            ruled += trade_off["candidates"]
            ruled += [trade_off["paper"]] if result.extraction.trade_off.paper else []
            explanation, analysis = analysis_of(result.extraction.analysis)
            explanation = extraction["analysis"]["explanation"] | explanation
            extraction["analysis"] = analysis | {"explanation": explanation}
            if (allowed := result.extraction.settings.features) and (count := _n_states(own)):
                extraction["settings"]["features"] = sorted(
                    {max(i - count + 1, 0) for i in allowed}
                )
        for each in ruled:
            each["rule"]["task"] = each["rule"].pop("signature")
    return index


def _n_states(signature: _Signature) -> int:
    """How many of the first features are one-hot."""
    return 0 if signature.first_state is None else len(signature.features) - signature.time_feature


def _task_record(signature: _Signature, agents: _Signature, number: int) -> Any:
    # A rule that came from a text file may not have known that its features were one-hot.
    spaces = signature if agents.first_state is None else agents
    features, actions = (
        [Amount(v.name, v.unit, v.low, v.high) for v in variables]
        for variables in (signature.features, signature.actions)
    )
    try:
        task: Task = task_of_version_1(
            features,
            actions,
            signature.discrete,
            signature.first_action,
            spaces.first_state,
            signature.action_shape,
            spaces.time_feature,
        )
        return msgspec.to_builtins(StoredTask.of(task))
    except ValueError as error:
        raise Damaged(f"signatures[{number}] is no task: {error}") from error


def _analysis(old: _Analysis, signature: _Signature, arrays: Arrays) -> tuple[Record, Record]:
    """What changes in the explanation, and the rest of the analysis."""
    actions = _by_output("agent's actions", arrays[old.actions], signature)
    usual = _by_output("clusters' actions", arrays[old.cluster_actions], signature)
    shared = {name: msgspec.to_builtins(getattr(old, name)) for name in ("clusters", "boundary")}
    clusterings = [shared | {"cluster_actions": arrays.add(each.copy())} for each in usual.T]
    explanation = _as_category(old.explanation, signature, arrays) if _n_states(signature) else {}
    return explanation, {"actions": arrays.add(actions), "clusterings": clusterings}


def _by_output(name: str, actions: Array, signature: _Signature) -> Array:
    """Action indices (m,), or continuous actions (m, k), as (m, o)."""
    m = length_of(name, actions)
    check_array(name, actions, (m,) if signature.discrete else (m, len(signature.actions)))
    return actions.reshape(m, -1).astype(float)


def _as_category(old: _Explanation, signature: _Signature, arrays: Arrays) -> Record:
    """One feature for the one-hot ones, with the sum of their Shapley values.

    Their standard errors add in quadrature, since no covariances were stored.
    """
    count, states = _n_states(signature), arrays[old.states]
    shape = (length_of("states", states), len(signature.features), len(signature.actions))
    check_array("states", states, shape[:2])
    state = states[:, :count].argmax(axis=1)
    if (states[:, :count] != (state[:, None] == np.arange(count))).any():
        raise Damaged("the states are not one-hot")

    def summed(name: str, stored: StoredArray, power: int) -> Array:
        check_array(name, arrays[stored], shape)
        values = arrays[stored].astype(float)
        total = (values[:, :count] ** power).sum(axis=1, keepdims=True) ** (1 / power)
        return np.concatenate([total, values[:, count:]], axis=1)

    column = state + float(signature.first_state or 0)
    changed = {
        "states": np.column_stack([column, states[:, count:]]),
        "values": summed("Shapley values", old.values, 1),
    }
    if old.errors:
        changed["errors"] = summed("standard errors", old.errors, 2)
    return {name: arrays.add(array) for name, array in changed.items()}
