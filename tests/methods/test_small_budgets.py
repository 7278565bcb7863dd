from pathlib import Path

import pytest

from shapline.engine.agents.opening import open_agent
from shapline.engine.core.job import Job
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.methods.extract import extract
from shapline.engine.methods.results import Settings

TOYS = Path(__file__).with_name("toy_tasks.py")


@pytest.mark.parametrize("max_steps", [None, 1000])
def test_episodes_that_end_long_before_the_limit_do_not_waste_the_budget(max_steps, pool):
    spec = EnvSpec(f"{TOYS}:Draws", max_steps=max_steps)
    agent = open_agent(f"{TOYS}:corner", pool, env=spec).agent
    found = extract(agent, spec, Settings(budget=4000, episodes=5, form="scores"), pool, Job())
    agent.close()
    assert len(found.analysis.explanation.states) >= 240  # A twelfth of the budget, less the probe.
    assert 1000 < found.env_steps <= 4000


def test_the_trade_off_has_each_rules_agreement_on_fresh_episodes(pool):
    """No rule can foretell this agent, however well it fits the states that it was shown."""
    spec = EnvSpec(f"{TOYS}:Draws", max_steps=20)
    agent = open_agent(f"{TOYS}:erratic", pool, env=spec).agent
    found = extract(agent, spec, Settings(budget=3000, episodes=5, form="scores"), pool, Job())
    agent.close()
    for candidate in (*found.trade_off.candidates, found.trade_off.paper):
        assert candidate.agreement < 0.72
