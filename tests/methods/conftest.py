from pathlib import Path

import pytest

from shapline.engine.agents.opening import open_agent
from shapline.engine.core.job import Job
from shapline.engine.environments.spec import EnvSpec
from shapline.engine.methods.extract import extract
from shapline.engine.methods.results import Settings

TOYS = Path(__file__).with_name("toy_tasks.py")


@pytest.fixture
def extracted(pool):
    """Extracts a rule from one of the agents in toy_tasks.py, on a small budget."""

    def run(agent, task=None, job=None, pool=pool, env="Draws", **settings):
        spec = EnvSpec(f"{TOYS}:{env}", task or {}, max_steps=20)
        loaded = open_agent(f"{TOYS}:{agent}", pool, env=spec)
        settings = {"budget": 30_000, "episodes": 30, "states": 1500, "form": "scores"} | settings
        try:
            return extract(loaded.agent, spec, Settings(**settings), pool, job or Job())
        finally:
            loaded.agent.close()

    return run
