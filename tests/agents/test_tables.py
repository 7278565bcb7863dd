"""Q-tables and policy tables, against what their owners' np.argmax gives."""

import io
import pickle
import types
import zipfile
from collections import defaultdict
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from shapline.engine.agents.opening import AmbiguousOutput, open_agent
from shapline.engine.agents.storage import pack_agent, unpack_agent
from shapline.engine.core.errors import ShaplineError
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.opening.policy import open_policy
from shapline.engine.opening.request import Request
from shapline.engine.projects.archive import load_project, save_project
from shapline.engine.projects.project import Project
from shapline.engine.rollouts.episodes import run_episodes

LAKE, TAXI, BLACKJACK = map(EnvSpec, ("FrozenLake-v1", "Taxi-v4", "Blackjack-v1"))
Q = np.random.default_rng(0).normal(size=(16, 4)).round(4)
BEST = Q.argmax(axis=1)
HANDS = np.random.default_rng(1).normal(size=(32, 11, 2, 2))


@pytest.fixture
def table(home, pool):
    def open_(content, suffix, env=LAKE, **options):
        path = home / f"table{suffix}"
        if suffix == ".npy":
            np.save(path, content)
        elif suffix == ".npz":
            np.savez_compressed(path, **content)
        elif suffix == ".pkl":
            path.write_bytes(pickle.dumps(content, options.pop("protocol", 4)))
        else:
            path.write_text(content)
        return open_agent(str(path), pool, env=env, **options)

    return open_


def actions(loaded, observations):
    agent = unpack_agent(*pack_agent(loaded.agent), loaded.task)
    return agent.act(loaded.task.observation.read_batch(observations)[0])[:, 0].tolist()


def rows(header="", label=None, delimiter=",", values=Q):
    lines = [[label.format(i)] * bool(label) if label else [] for i in range(len(values))]
    lines = [delimiter.join([*a, *map(str, b)]) for a, b in zip(lines, values, strict=True)]
    return "\n".join([header, *lines]).strip() + "\n"


PAIRS = {(s, a): float(Q[s, a]) for s in range(16) for a in range(4)}
FORMS = {
    "array": (Q, ".npy"),
    "transposed": (Q.T, ".npy"),
    "policy": (BEST, ".npy"),
    "policy as floats": (BEST[:, None].astype(float), ".npy"),
    "one-hot policy": (np.eye(4, dtype=int)[BEST], ".npy"),
    "saved dict": (dict(enumerate(Q)), ".npy"),
    "among other arrays": ({"rewards": np.ones(9), "q_table": Q, "note": "x"}, ".npz"),
    "pickled array": (Q, ".pkl"),
    "lists": (Q.tolist(), ".pkl"),
    "defaultdict": (defaultdict(partial(np.zeros, 4), zip(np.arange(16), Q, strict=True)), ".pkl"),
    "pairs": (defaultdict(float, PAIRS), ".pkl"),
    "nested": ({s: dict(enumerate(Q[s])) for s in range(16)}, ".pkl"),
    "text keys": ({str(s): list(Q[s]) for s in reversed(range(16))}, ".pkl"),
    "policy dict": (dict(enumerate(BEST)), ".pkl"),
    "named": ([{"up": q[3], "left": q[0], "down": q[1], "right": q[2]} for q in Q], ".pkl"),
    "Hugging Face's course": ({"env_id": "FrozenLake-v1", "eval_seed": [], "qtable": Q}, ".pkl"),
    "attribute": (types.SimpleNamespace(q_values=Q, errors=[0.1, 0.2]), ".pkl"),
    "bare": (rows(), ".csv"),
    "pandas": (rows(",0,1,2,3", "{}"), ".csv"),
    "pandas, no index": (rows("0,1,2,3"), ".csv"),
    "named index": (rows("state,0,1,2,3", "{}"), ".csv"),
    "two indices": (rows(",state,a0,a1,a2,a3", "{0},{0}"), ".csv"),
    "index, no header": (rows("", "{}.0"), ".csv"),
    "labels": (rows("Q table\n,A0,A1,A2,A3", "S{}"), ".csv"),
    "decimal commas": (rows("state;a;b;c;d", "{}", ";").replace(".", ","), ".csv"),
    "by title": (rows("Up,Right,Down,Left", values=Q[:, ::-1]), ".csv"),
    "state last, and remarks": (
        rows("left,down,right,up,best,state", values=[[*q, "x", i] for i, q in enumerate(Q)]),
        ".csv",
    ),
    "R": ("V1,V2,V3,V4\n" + rows(values=[[i + 1, *q] for i, q in enumerate(Q)]), ".csv"),
    "long": (rows("state,action,q", values=[[*k, v] for k, v in PAIRS.items()]), ".csv"),
    "policy rows": (rows("", "{}", values=BEST[:, None]), ".csv"),
    "action and value": (
        rows("state,action,value", "{}", values=[[q.argmax(), q.max()] for q in Q]),
        ".csv",
    ),
    "values and the best": (rows("a,b,c,d,best", values=[[*q, q.argmax()] for q in Q]), ".csv"),
    "policy column": (rows("action", values=BEST[:, None]), ".csv"),
    "ruled out": (rows(values=np.where(Q.min(axis=1, keepdims=True) == Q, -np.inf, Q)), ".csv"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_takes_the_best_action(table, form):
    loaded = table(*FORMS[form])
    assert actions(loaded, np.arange(16)) == BEST.tolist()
    assert len(loaded.warnings) == (form == "decimal commas")  # Its titles are no actions.


@pytest.mark.parametrize("protocol", [2, 5])
def test_other_protocols_and_no_environment(table, protocol):
    loaded = table(FORMS["defaultdict"][0], ".pkl", None, protocol=protocol)
    assert loaded.environment_choices == ("FrozenLake-v1",)
    assert actions(loaded, np.arange(16)) == BEST.tolist()


def test_an_axis_for_each_of_taxis_categories(table):
    values = np.random.default_rng(0).normal(size=(5, 5, 5, 4, 6))
    cells = [tuple(gym.make("Taxi-v4").unwrapped.decode(state)) for state in (0, 123, 499)]
    wanted = [values[cell].argmax() for cell in cells]
    by_cell = {cell: values[cell] for cell in cells}
    for content in (values, values.reshape(500, 6), by_cell):
        assert actions(table(content, ".npy", TAXI), np.array([0, 123, 499])) == wanted
    with pytest.raises(ShaplineError, match="Taxi-v4 observes Discrete"):
        table(values.swapaxes(2, 3), ".npy", TAXI)


def test_blackjack_and_the_states_that_a_dict_lacks(table):
    seen = [(s, d, bool(a)) for s in range(12, 22) for d in range(1, 11) for a in (0, 1)]
    known = {hand: HANDS[hand[0], hand[1], int(hand[2])] for hand in seen}
    wanted, hands = [q.argmax() for q in known.values()], tuple(np.array(seen).T)
    text = "state,stick,hit\n" + "".join(f'"{k}",{q[0]},{q[1]}\n' for k, q in known.items())
    columns = rows("sum,dealer,ace,stick,hit", values=[[*k, *q] for k, q in known.items()])
    pairs = {(hand, a): q[a] for hand, q in known.items() for a in (0, 1)}
    for form in [(HANDS, ".npy"), (HANDS.argmax(axis=3), ".npy")]:
        assert actions(table(*form, BLACKJACK), hands) == wanted
    for form in [(known, ".pkl"), (pairs, ".pkl"), (text, ".csv"), (columns, ".csv")]:
        loaded = table(*form, BLACKJACK)
        assert actions(loaded, hands) == wanted
        assert actions(loaded, (5, 3, 0)) == [0]
        assert "200 of the 704 states" in loaded.warnings[0]
    with pytest.raises(ShaplineError, match="say how it is indexed"):
        table(HANDS[12:22, 1:], ".npy", BLACKJACK)


def test_what_is_assumed_is_said(table):
    for content in (Q.reshape(4, 4, 4), {divmod(s, 4): int(BEST[s]) for s in range(16)}):
        loaded = table(content, ".npy")
        assert actions(loaded, np.arange(16)) == BEST.tolist()
        assert "row by row" in loaded.warnings[0]
    loaded = table({(0, 0): -1.0, (0, 1): -0.5}, ".pkl")
    assert actions(loaded, 0) == [2] and "counts as 0" in loaded.warnings[0]
    odds = np.exp(Q) / np.exp(Q).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(table(odds, ".npy").agent.explained(np.arange(16.0)[:, None]), odds)


def test_a_grid_of_whole_numbers_that_starts_above_zero(table, environment):
    env = environment(spaces.Box(1, 4, (2,), int), spaces.Discrete(4))
    cells = np.indices((4, 4)).reshape(2, -1).T + 1
    by_cell = dict(zip(map(tuple, cells), Q, strict=True))
    assert actions(table(by_cell, ".pkl", env), cells) == BEST.tolist()


def test_a_table_plays_and_is_kept_in_a_project(table, pool, home):
    cliff = np.zeros((48, 4))
    cliff[24:35, 1] = cliff[35, 2] = 1  # Up, along the edge, and down.
    loaded = table(
        {s: q for s, q in enumerate(cliff) if q.any()}, ".pkl", EnvSpec("CliffWalking-v1")
    )
    save_project(Project(loaded, (), 0), home / "a.shapline")
    agent = load_project(home / "a.shapline").loaded.agent
    assert run_episodes(loaded.environment, agent, [0], pool).returns.tolist() == [-13]


def test_the_lines_for_a_table_over_bins_work(table, home, pool):
    values, car = np.random.default_rng(0).normal(size=(20, 20, 3)), EnvSpec("MountainCar-v0")
    with pytest.raises(ShaplineError, match="does not hold their edges") as refusal:
        table(values, ".npy", car)
    code = str(refusal.value).split("\n\n", 1)[1].replace("...", "np.linspace(-0.07, 0.07, 19)")
    (home / "agent.py").write_text(code)
    agent = open_agent(f"{home}/agent.py:act", pool, env=car).agent
    assert pool.call(agent.act, np.array([[-0.55, 0.001]])) == values[7, 10].argmax()


@pytest.mark.parametrize(
    ("content", "suffix", "message"),
    [
        (Q[:15], ".npy", r"shape \(15, 4\); FrozenLake-v1 observes Discrete\(16\)"),
        (Q.max(axis=1), ".npy", "values of states"),
        (np.where(Q > 1, np.nan, Q), ".npy", "NaN"),
        ({(0.1, 0.2): Q[0]}, ".pkl", "not whole numbers"),
        ({16: Q[0]}, ".pkl", "observes Discrete"),
        ({"W1": Q, "b1": Q[0]}, ".npz", "holds the arrays W1, b1"),
        (rows().replace(str(Q[2, 1]), "x"), ".csv", "row 3, column 2"),
        (rows().replace(f",{Q[2, 1]}", ""), ".csv", "row 3, .* has 3 cells"),
        (rows("state,a,b,c,d", "1"), ".csv", "a state twice"),
        ("r,l,t\n1.0,9,0.1\n", ".csv", "Monitor"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_refusals(table, content, suffix, message):
    with pytest.raises(ShaplineError, match=message):
        table(content, suffix)


def test_one_of_several_tables_is_asked_for(table):
    with pytest.raises(AmbiguousOutput) as question:
        table({"Q1": -Q, "Q2": Q}, ".npz")
    assert question.value.choices == ("Q1", "Q2")
    assert actions(table({"Q1": -Q, "Q2": Q}, ".npz", output="Q2"), np.arange(16)) == BEST.tolist()


def test_sizes_that_are_only_declared(table, home, pool):
    nested = [np.zeros(1000)]
    for _ in range(4):
        nested = [nested] * 100
    with pytest.raises(ShaplineError, match="over the limit"):
        table(nested, ".pkl")
    header = io.BytesIO()
    shape = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(header, shape)
    with zipfile.ZipFile(home / "large.npz", "w") as archive:
        archive.writestr("q.npy", header.getvalue())
    with pytest.raises(ShaplineError, match="damaged"):
        open_agent(str(home / "large.npz"), pool)


@pytest.mark.parametrize(
    "rule", ["if state in (1, 2):\n    left\nelse:\n    up\n", "# FrozenLake-v1\nup\n"]
)
def test_a_csv_is_a_table_or_a_rule_by_its_text(home, pool, rule):
    for text in (rule, "alpha=0.1, gamma=0.9:\n" + rows("Q(left),Q(down),Q(right),Q(up)")):
        (home / "policy.csv").write_text(text)
        opened = open_policy(Request(str(home / "policy.csv"), LAKE), pool)
        assert (opened.rule is not None, opened.loaded is None) == (text == rule, text == rule)
