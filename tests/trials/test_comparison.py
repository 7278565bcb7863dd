from dataclasses import replace
from pathlib import Path

import pytest

from shapline.engine.core.errors import ShaplineError
from shapline.engine.core.job import Job
from shapline.engine.environments.make import describe
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.projects.archive import load_project
from shapline.engine.rollouts.episodes import run_episodes
from shapline.engine.rules.parse import parse_rule
from shapline.engine.trials.comparison import open_compared, score_compared

SAMPLES = Path(__file__).parents[1] / "projects/samples/release-1"


def test_a_text_is_read_in_the_names_of_the_open_task(tmp_path, inline):
    spec = EnvSpec("CartPole-v1")
    task = describe(spec, inline).task
    task = replace(task, features=(*task.features[:3], replace(task.features[3], name="spin")))
    (file := tmp_path / "rule.txt").write_text(text := "if spin > 0: a1 else: a0")
    assert open_compared(str(file), spec, task, inline).policy.shape == parse_rule(text, task).shape
    with pytest.raises(ShaplineError, match="CartPole-v1 gives 4"):
        open_compared(str(SAMPLES / "taxi.shapline"), spec, task, inline)


def test_a_rule_over_undecoded_states_is_compared_with_a_decoded_one(inline):
    file = SAMPLES / "taxi.shapline"
    spec = replace(load_project(file).loaded.environment, max_steps=20)
    task = describe(spec, inline).task
    stored = open_compared(str(file), spec, task, inline).policy
    assert (len(stored.task.features), len(task.features)) == (1, 4)
    decoded = parse_rule(SAMPLES.joinpath("taxi.txt").read_text(), task)
    card = score_compared(spec, decoded, stored, range(5), inline, Job())
    alone = run_episodes(spec, stored, range(5), inline)
    assert card.agreement == 1 and card.rule.returns.tolist() == alone.returns.tolist()
