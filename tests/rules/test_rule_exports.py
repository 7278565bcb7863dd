"""Exported Python in real environments, and the exports that are documents."""

import html
import json
import re
import runpy
import shutil
import subprocess
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from shapline.engine.agents.agent import LoadedAgent
from shapline.engine.boundaries.clusters import analyse
from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.limits import MAX_RULE_DEPTH
from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.exports.formats import Origin, export_rule, preview_rule
from shapline.engine.exports.gif import save_gif
from shapline.engine.methods.results import Candidate, Estimate, Extraction, Settings, TradeOff
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rules.document import read_document
from shapline.engine.rules.parse import parse_rule
from shapline.engine.rules.text import format_rule
from shapline.engine.scores.scoring import score_rule
from shapline.engine.shapley.explanation import Explanation
from shapline.engine.tasks.features import Feature
from shapline.engine.tasks.naming import unnamed_choice
from shapline.engine.tasks.outputs import Amount
from shapline.engine.tasks.task import Task

HOSTILE = Origin("*/ #error ??/\n\\stop ^^M</pre>", "/* \\")
ONE_CHOICE = Task.flat(1, [unnamed_choice(2)])
SEEDS = range(10_000, 10_005)

BOILER = """
import gymnasium as gym
import numpy as np
from gymnasium import spaces

class Boiler(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
    observation_space = spaces.Dict(
        water_C=spaces.Box(0, 200, ()),
        panel=spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiBinary(2)]),
    )
    action_space = spaces.Dict(
        burner=spaces.Discrete(3, start=-1), pumps=spaces.Box(0, 4, (1,), np.int64)
    )

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.water, self.steps = 50.0, 0
        return self.observe(), {}

    def observe(self):
        panel = int(self.np_random.integers(1, 4)), self.np_random.integers(2, size=2, dtype="i1")
        return {"water_C": np.array(self.water, np.float32), "panel": panel}

    def step(self, action):
        assert self.action_space["burner"].contains(action["burner"])
        assert action["pumps"][0] in range(5)
        self.water += 3 * action["burner"] - 0.4 * action["pumps"][0] + self.np_random.normal()
        self.steps += 1
        return self.observe(), -abs(self.water - 55), False, self.steps == 12, {}

    def render(self):
        return np.full((20, 40, 3), self.steps * 10, np.uint8)
"""
BOILER_RULE = """
let target:
    if panel_0 in (1, 3) and not panel_1_0: 62
    else: 48
burner:
    if target - water_C > 2: a2
    elif -2 < target - water_C <= 2: a1
    else: a0
pumps = clip(0.3*abs(water_C - target))
"""
BUILDING_RULE = """
let target:
    if 6 <= hour < 18 or occupied: 21.3
    else: 19.6
let shortfall = target - zone_temp_C
a0:
    if shortfall > 0.6: a2
    elif shortfall > 0: a1
    else: a0
a1:
    if price_eur_per_kWh < 0.15: a2
    elif price_eur_per_kWh > 0.3 and battery_Wh > 0: a0
    else: a1
"""
TAXI_RULE = """
if s0 + s418 > 0.5: a4
elif {0} == 0 and {1} == 0 and {2} == 0: a4
elif {0} == 0 and {1} == 0: a5
elif {0} in (3, 4) or {1} == 0: a1
elif {0} == 2: a3
else: a0
"""


@pytest.fixture(scope="module")
def boiler(tmp_path_factory):
    path = tmp_path_factory.mktemp("boiler") / "boiler.py"
    path.write_text(BOILER)
    return EnvSpec(f"{path}:Boiler")


def played(rule, env):
    """The returns of the exported Python, with nothing between it and the environment."""
    policy, returns = {}, []
    exec(export_rule(rule, "python"), policy)
    for seed in SEEDS:
        (observation, _), total, ends = env.reset(seed=seed), 0.0, []
        policy["reset"]()
        while not any(ends):
            observation, reward, *ends, _ = env.step(policy["act"](observation))
            total += reward
        returns.append(total)
    return returns


def assert_plays_as_the_engine(spec, text, env, pool, tolerance=1e-12):
    task = describe(spec, pool).task
    rule = parse_rule(text.format(*task.feature_names), task)
    wanted = run_episodes(spec, rule, SEEDS, pool).returns
    assert len(set(wanted)) > 1
    np.testing.assert_allclose(played(rule, env), wanted, tolerance)


@pytest.mark.parametrize(
    ("name", "text", "tolerance"),
    [
        ("CartPole-v1", "if s2 > 0: a1 else: a0", 0),
        # Shapline sends float32, and the export's list has float64.
        ("Pendulum-v1", "torque = clip(-0.3*angle(s0, s1) - 2*speed)", 1e-5),
        (
            "FrozenLake8x8-v1",
            "if s47 + s55 + s62 + s23 + s31 + s39 > 0.5: a2 elif s7 + s15 > 0: a2 else: a3",
            0,
        ),
        ("Taxi-v4", TAXI_RULE, 0),
    ],
)
def test_python_plays_an_environment_as_the_engine_does(name, text, tolerance, inline):
    assert_plays_as_the_engine(EnvSpec(name), text, gym.make(name), inline, tolerance)


def test_python_plays_nested_spaces(boiler, inline):
    env = runpy.run_path(boiler.name.rpartition(":")[0])["Boiler"]()
    assert_plays_as_the_engine(boiler, BOILER_RULE, env, inline)


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_python_plays_the_building(public_agents, inline):
    path = public_agents.parent / "tasks" / "building" / "building.py"
    if not path.is_file():
        pytest.skip("the building is not beside this checkout")
    env = runpy.run_path(str(path))["BuildingEnv"]()
    assert_plays_as_the_engine(EnvSpec(f"{path}:BuildingEnv"), BUILDING_RULE, env, inline)


def test_python_reads_like_the_rule(boiler, inline):
    source = preview_rule(parse_rule(BOILER_RULE, describe(boiler, inline).task), "python")
    assert "elif -2.0 < target - water_C <= 2.0:\n        burner = BURNER_A1\n" in source
    assert 'return {"burner": burner, "pumps": [pumps]}' in source


def test_text_is_the_printed_rule_when_the_id_says_all(inline):
    task = describe(EnvSpec("CartPole-v1"), inline).task
    rule = replace(parse_rule("if s2 > 0: a1 else: a0", task), environment="CartPole-v1")
    assert export_rule(rule, "text").decode() == format_rule(rule)


def test_an_unknown_format_lists_the_known(random_rules):
    with pytest.raises(ShaplineError, match="text, python"):
        export_rule(random_rules[0], "cobol")


def test_json_reads_back_to_the_same_rule(random_rules, linear_rules):
    for rule in (*random_rules[:40], *linear_rules[:40]):
        text = export_rule(rule, "json", HOSTILE).decode()
        read, _ = read_document(text, "r")
        assert (read.shape, format_rule(read)) == (rule.shape, format_rule(rule))
        assert read == rule or json.loads(text)["version"] == 1  # Which has no dtypes.
    spec = EnvSpec("Pendulum-v1", {"g": 1.5, "sizes": [1, 2]}, True, 50)
    assert read_document(preview_rule(rule, "json", Origin(environment=spec)), "r")[1] == spec


@pytest.mark.parametrize("format", ["python", "c", "json", "onnx", "latex", "html"])
def test_each_format_states_its_precision_and_nan_even_for_the_deepest_rule(format):
    text = "if s0 > 0: " * MAX_RULE_DEPTH + "a1" + " else: a0" * MAX_RULE_DEPTH
    exported = preview_rule(parse_rule(text, ONE_CHOICE), format)
    assert "precision" in exported.lower()
    assert "NaN" in exported


def test_latex_sets_names_as_text():
    task = Task.flat([Feature("a_b & 5%", "m/s²"), Feature("θ̇")], [Amount("é速")])
    exported = preview_rule(parse_rule("a0 = 1e-9*s0 - s1", task), "latex")
    assert r"1 \times 10^{-9}\,\mbox{\textit{a\_b \& 5\%}}" in exported
    assert r"$\dot{\theta}$" in exported
    assert r"\'{e}[U+901F]" in exported


def test_latex_has_the_whole_language(boiler, inline):
    exported = preview_rule(parse_rule(BOILER_RULE, describe(boiler, inline).task), "latex")
    plain = re.sub(r"\\mbox\{\\textit\{(.*?)\}\}", r"\1", exported).replace(r"\_", "_")
    assert r"\textbf{let} $target$:" in plain
    assert r"$panel_0 \in \{1, 3\} \mathbin{\mathbf{and}} \mathbf{not}\,(panel_1_0)$" in plain
    assert r"$-2 < target - water_C \leq 2$" in plain
    assert r"\ruleline{0}$burner$:" in plain
    assert r"\mathrm{round}(\mathrm{clip}(0.3\,\mathrm{abs}(water_C - target), 0, 4))" in plain


def test_latex_has_only_its_own_commands_whatever_the_names(random_rules, memory_rules):
    for rule in random_rules[:80] + memory_rules:
        body = re.sub(r"(?m)^%.*\n", "", preview_rule(rule, "latex", HOSTILE))
        bare = re.sub(r"\\[#$%&_{}]", "", body)
        assert body.isascii()
        assert not re.search(r"\\input|\\stop|\^\^|[%&]", bare)
        assert all(x.count("{") == x.count("}") and x.count("$") % 2 == 0 for x in bare.split("\n"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_whatever_the_names(random_rules, memory_rules, tmp_path):
    sources = [preview_rule(rule, "latex", HOSTILE) for rule in random_rules[:150] + memory_rules]
    frame = r"(?m)^\\(documentclass\{article\}|begin\{document\}|end\{document\})$"
    bodies = "".join(re.sub(frame, "", source) for source in sources[1:])
    document = sources[0].replace(r"\end{document}", bodies + r"\end{document}")
    (tmp_path / "rule.tex").write_text(document, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "rule.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-600:]


def test_any_rule_has_a_report_with_a_figure_for_each_output(random_rules):
    for rule in random_rules[:4]:
        page = export_rule(rule, "html", replace(HOSTILE, checks=(("<b>", "a0"),))).decode()
        assert (page.count("<pre>"), page.count("</style>"), page.count("<img")) == (2, 1, 0)
        assert page.count("<figure>") == len(rule.task.outputs)
        assert not re.search(r"[ M,(]-?(nan|inf)\b", "".join(page.split("<figure>")[1:]))


def test_a_full_report_follows_outputs_and_categories(boiler, inline):
    task = describe(boiler, inline).task
    named = {"panel_0": ("eco", "day", "<boost>")}
    features = tuple(replace(f, values=named.get(f.name, f.values)) for f in task.features)
    task = replace(task, features=features)
    agent = parse_rule(BOILER_RULE, task)
    rule = parse_rule("burner: if panel_0 == day: a0 else: a2\npumps = 2", task)
    seen = run_episodes(boiler, agent, SEEDS, inline, record=True)
    scores = task.scores_of(seen.actions)
    values = np.repeat((scores - scores.mean(axis=0))[:, None] / 4, 4, axis=1)
    explanation = Explanation(seen.states, values, scores.mean(axis=0), scores)
    card, estimate = score_rule(boiler, agent, rule, SEEDS, inline), Estimate(-9, 1, 5)
    trade_off = TradeOff((Candidate(rule, estimate, 0.5),), 0, estimate)
    analysis = analyse(task, explanation, seen.actions, 0)
    origin = Origin(scorecard=card, extraction=Extraction(Settings(), analysis, trade_off, card, 0))

    page = preview_rule(rule, "html", origin)
    assert ">&lt;boost&gt;</text>" in page
    words = html.unescape(page)
    for output in ("burner", "pumps"):
        assert f"The background is the rule's {output}," in words
        assert f"Shapley values φ for {output}" in words
    differ = (rule.act(seen.states) != seen.actions).any(axis=1).sum()
    assert f"in {differ} of 60 explained states" in words
    assert "1 = eco, 2 = day, 3 = <boost>" in words
    assert "-1 = a0, 0 = a1, 1 = a2" in words


def test_a_gif_has_a_row_for_each_output_and_marks_the_one_that_differs(boiler, inline, tmp_path):
    task = describe(boiler, inline).task
    agent, rule = (parse_rule(f"burner: a1\npumps = {count}", task) for count in (0, 4))
    save_gif(LoadedAgent("agent", agent, boiler), rule, tmp_path / "both.gif", width=200)
    with Image.open(tmp_path / "both.gif") as film:
        assert film.n_frames == 13
        pixels = np.asarray(film.convert("RGB"), int)
    is_orange = pixels[..., 0] - pixels[..., 2] > 80
    burner, pumps = is_orange[128:144], is_orange[144:160]
    assert (burner.any(), pumps.any()) == (False, True)
