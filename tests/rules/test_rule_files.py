"""Generated spaces and rules through the codec, JSON and declarations, and the release's files."""

import json
import pickle
import random
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.limits import MAX_RULE_DEPTH
from shapline.engine.environments.spaces import codec_of
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.rules.declarations import declare_task, format_declarations
from shapline.engine.rules.document import read_document, to_document
from shapline.engine.rules.parse import RuleSyntaxError, parse_rule
from shapline.engine.rules.rule_file import RuleFile
from shapline.engine.rules.terms import MAX_NESTING
from shapline.engine.rules.text import format_rule
from shapline.engine.tasks.naming import task_of, unnamed_choice
from shapline.engine.tasks.outputs import Amount, Choice
from shapline.engine.tasks.task import Task

RELEASED = Path(__file__).parents[1] / "projects/samples/release-1"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())
VERSION_2 = Path(__file__).parent / "samples/boiler-version-2.json"
PLAIN = Task.flat(1, [unnamed_choice(2)])


def as_json(rule):
    return json.dumps(to_document(rule, None))


def declared_text(rule):
    lines = format_declarations(declare_task(rule.task))
    return "\n".join([*lines, format_rule(replace(rule, environment=""))]).encode().decode()


def alone(text):
    file = RuleFile.of(text)
    return file.rule(file.own_task())


def task_with(observation, action):
    codecs = codec_of(observation, "observation", "Task"), codec_of(action, "action", "Task")
    return task_of(*codecs, "Task")


def test_the_codec_agrees_with_gymnasium(random_spaces):
    for seed, (observation, action, task) in enumerate(random_spaces):
        for space, codec in ((observation, task.observation), (action, task.action)):
            space.seed(seed)
            read, write = codec.reader(), codec.writer()
            for value in [space.sample() for _ in range(3)]:
                row, flat = read(value), spaces.flatten(space, value)
                assert space.contains(write(row))
                np.testing.assert_array_equal(spaces.flatten(space, write(row)), flat)
                np.testing.assert_array_equal(codec.one_hot(np.array([row]))[0], flat)
                np.testing.assert_array_equal(codec.read_batch(value)[0], [row])


def test_what_a_rule_decides_is_in_the_action_space(random_spaces, random_rules, states_for):
    for (_, space, task), rule in zip(random_spaces, random_rules, strict=True):
        states = states_for(rule, 20)
        actions = rule.act(states)
        np.testing.assert_allclose([rule.act_on(s) for s in states.tolist()], actions, 1e-9, 1e-12)
        assert space.contains(task.action.writer()(actions[0] + task.first_actions))


def test_json_reads_back(random_rules, linear_rules, states_for):
    for rule in random_rules:
        read, states = read_document(as_json(rule), "r.json")[0], states_for(rule)
        if to_document(rule, None)["version"] == 2:
            assert (read, format_rule(read)) == (rule, format_rule(rule))
        if rule.task.state_space and rule.task.state_space.table != read.task.state_space.table:
            continue
        np.testing.assert_array_equal(read.act(states), rule.act(states))
    for rule in linear_rules:
        assert to_document(rule, None)["version"] == 1
        assert read_document(as_json(rule), "r.json")[0] == rule


def test_declared_text_needs_no_environment(random_rules, linear_rules, states_for):
    for rule in random_rules[:120] + linear_rules[:60]:
        text, states = declared_text(rule), states_for(rule, 20)
        read = alone(text)
        assert format_rule(read) == format_rule(replace(rule, environment="")), text
        np.testing.assert_equal(read.task.sent(read.act(states)), rule.task.sent(rule.act(states)))
        if not RuleFile.of(text).size_is_guessed:
            np.testing.assert_array_equal(read.task.one_hot(states), rule.task.one_hot(states))


def test_declared_names_apply_over_the_environments(random_spaces, random_rules):
    for (observation, action, task), rule in zip(random_spaces, random_rules, strict=True):
        if isinstance(observation, spaces.Dict):  # Its keys may come in another order.
            observation = spaces.Dict(list(observation.items())[::-1])
        own = task_with(observation, action)
        own = own.with_time_feature() if task.time_feature else own
        read = RuleFile.of(declared_text(rule)).rule(own)
        assert (read.shape, read.task.observation) == (rule.shape, task.observation)
        assert format_rule(read) == format_rule(replace(rule, environment=""))


def test_a_plain_task_has_short_declarations():
    task = task_with(spaces.Discrete(3), spaces.Discrete(2))
    assert format_declarations(declare_task(task)) == ["#: states = 3", "#: first_state = 0"]
    assert declare_task(PLAIN) == {}


@pytest.mark.parametrize(
    ("text", "outputs"),
    [
        ("let x = s2\nif x > 0: a1 else: a0", (Choice("action", ("a0", "a1")),)),
        ("highest of: a0 = s2, a1 = 0", (Choice("action", ("a0", "a1")),)),
        ("a0 = s2²", (Amount("a0"),)),
        ("a0:\n if s2 > 0: 1 else: 2\na1:\n s0", (Amount("a0"), Amount("a1"))),
    ],
)
def test_aliases_alone_give_the_task(text, outputs):
    task = alone(text).task
    assert (task.feature_names, task.outputs) == (("s0", "s1", "s2"), outputs)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("#: colour = 1", "cannot be declared"),
        ("#: features = [1]", "Line 1, column 15: features takes a list of names"),
        ("#: bounds = [[2, 1]]", "a pair for each output"),
        ("#: states = [4000, 4000]", "16,000,000 features"),
        ('#: values = {"gear": ["low"]}', "'gear', not one of its features"),
        ('#: values = {"s0": ["low"]}', "1 values of s0, but its task has 0"),
        ('#: features = ["x"]\n#: units = ["m", "s"]', "2 features, but its task has 1"),
        (
            '#: action = {"kind": "Discrete", "dtype": "int64", "low": [0], "high": [1]}\n' * 2,
            "path",
        ),
    ],
)
def test_a_wrong_declaration_is_named(lines, words):
    with pytest.raises(ShaplineError, match=words):
        alone(f"{lines}\na0")


def test_declared_spaces_must_be_the_environments():
    def task(gears):
        return task_with(spaces.Dict(gear=spaces.Discrete(gears)), spaces.Discrete(2))

    with pytest.raises(ShaplineError, match=r"Discrete\(3\) at observation\['gear'\].*\(4\)"):
        RuleFile.of(declared_text(parse_rule("a0", task(3)))).rule(task(4))


def test_damaged_declarations_are_refused_or_run(random_rules, states_for):
    dice = random.Random(0)
    for rule in random_rules:
        declared = json.loads(json.dumps(declare_task(rule.task))) | {"max_steps": 1}
        holder, key = dice.choice(list(places(declared)))
        if holder is declared and key in ("observation", "action"):
            del holder[key]
        else:
            holder[key] = dice.choice(DAMAGE)
        with suppress(ShaplineError):
            read = alone("\n".join([*format_declarations(declared), format_rule(rule)]))
            assert len(read.act(np.ones((2, len(read.task.features))))) == 2


def released_actions(rule, name):
    observations = np.array(EXPECTED[name]["observations"])
    is_discrete = rule.task.state_space
    states = rule.task.observation.read_batch(observations)[0] if is_discrete else observations
    return rule.task.sent(rule.act(states))


@pytest.mark.parametrize("name", EXPECTED)
def test_released_json_acts_the_same_and_is_written_the_same(name):
    text = (RELEASED / f"{name}.json").read_text(encoding="utf-8")
    (rule, spec), document = read_document(text, name), json.loads(text)
    np.testing.assert_allclose(released_actions(rule, name), EXPECTED[name]["edited"], atol=1e-6)
    assert format_rule(rule).splitlines() == document.pop("about")["text"]
    assert json.dumps(to_document(rule, spec)) == json.dumps(document)


@pytest.mark.parametrize("name", EXPECTED)
def test_released_text_acts_and_prints_the_same(name, inline):
    text = (RELEASED / f"{name}.txt").read_text(encoding="utf-8")
    file = RuleFile.of(text)
    rule = file.rule(file.described(file.environment(RELEASED), inline)[1].task)
    np.testing.assert_allclose(released_actions(rule, name), EXPECTED[name]["edited"], atol=1e-6)
    assert format_rule(rule).splitlines() == [x for x in text.splitlines() if x[:2] != "#:"]
    assert rule.terms == EXPECTED[name]["edited_terms"]
    assert to_document(rule, None)["version"] == 1
    if "features" in file.declared:
        np.testing.assert_equal(released_actions(alone(text), name), released_actions(rule, name))


def test_names_for_taxis_states_keep_it_one_category(inline):
    names = ["home", *(f"s{state}" for state in range(1, 500))]
    file = RuleFile.of(f"#: features = {json.dumps(names)}\nif home + s7 > 0: north else: south")
    rule = file.rule(file.described(EnvSpec("Taxi-v4"), inline)[1].task)
    assert rule.act(np.array([[0.0], [1.0], [7.0]])).ravel().tolist() == [1, 0, 1]


def test_a_quantity_called_time_left_is_not_the_time_feature(inline):
    file = RuleFile.of("let time_left = 2 - s0\nif time_left > 0: a1 else: a0")
    assert not file.described(EnvSpec("CartPole-v1"), inline)[0].time_feature


def test_the_sample_of_version_2_acts_as_it_reads():
    rule, spec = read_document(VERSION_2.read_text(encoding="utf-8"), "boiler.json")
    assert (spec.name, rule.terms) == ("boiler.py:Boiler", 14)
    # hour, lid_open, water_C
    states = np.array([[8, 0, 50], [8, 0, 60], [8, 1, 60], [23, 0, 60]])
    np.testing.assert_allclose(rule.act(states), [[2, 1], [1, 0.36], [0, 0.36], [0, 0]])


DAMAGE = [None, True, -1, 99, 0.5, 10**400, float("nan"), "x", [], {}]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def test_damaged_json_is_refused_or_runs(random_rules, linear_rules):
    dice, refused = random.Random(0), 0
    for rule in random_rules + linear_rules:
        document = json.loads(as_json(rule))
        holder, key = dice.choice(list(places(document)))
        holder[key] = dice.choice(DAMAGE)
        try:
            read, _ = read_document(json.dumps(document), "r.json")
        except ShaplineError:
            refused += 1
        else:
            assert len(read.act(np.ones((2, len(read.task.features))))) == 2
            assert parse_rule(format_rule(read), read.task).terms == read.terms
    assert refused > 200


@pytest.mark.parametrize(
    ("text", "before", "after", "words"),
    [
        ("s0", '"version": 1', '"version": 3', "newer Shapline"),
        ("s0", '"relation": ">"', '"relation": "=="', r"\$.rule.if.relation"),
        ("s0", "[1.0]", "[1.0, 2.0]", "rule.if.weights must be a list of 1 items"),
        ("s0", "[1.0]", "[NaN]", r"\$.rule.if.weights\[0\]"),
        ("s0", '"action": 1', '"action": 2', "rule.then.action must be a whole number from 0 to 1"),
        ("s0", '"action": 1', '"action": 1, "action": 0', "the same key twice"),
        ("s0", '"rule": {', '"rule": {{', r"line 1, column \d+: This is not JSON"),
        ("abs(s0)", '"abs"', '"exp"', r"terms\[0\].function must be one of abs"),
        ("abs(s0)", '"column": 0', '"column": 1', "column must be a whole number from 0 to 0"),
    ],
)
def test_a_fault_in_json_is_placed(text, before, after, words):
    rule = parse_rule(f"if {text} > 0: a1 else: a0", PLAIN)
    with pytest.raises(ShaplineError, match=words):
        read_document(as_json(rule).replace(before, after), "r.json")


def test_the_deepest_rule_is_stored_and_compared():
    deepest = "abs(" * MAX_NESTING + "s0" + ")" * MAX_NESTING
    leaf = f"highest of: a1: {deepest} + {deepest}"
    text = "if s0 > 0: " * MAX_RULE_DEPTH + leaf + " else: a0" * MAX_RULE_DEPTH
    rule = parse_rule(text, PLAIN)
    assert pickle.loads(pickle.dumps(rule)) == read_document(as_json(rule), "r")[0] == rule
    assert parse_rule(format_rule(rule), PLAIN).act(np.ones((20, 1))).all()
    with pytest.raises(RuleSyntaxError, match="16 deep"):
        parse_rule(text.replace("abs(s0)", "abs(s0^2)"), PLAIN)
