"""``shapline evaluate``: a policy's return in the real environment."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..engine.core.progress import watched_job
from .options import MAX_SEED, AsJson, Episodes, PolicySource, Setup, Workers, with_setup
from .output import print_json, tell, warn

if TYPE_CHECKING:
    from ..engine.core.workers import WorkerPool
    from ..engine.opening.opened import Opened
    from ..engine.scores.scorecard import Score, Scorecard


@with_setup
def evaluate(
    policy: PolicySource,
    setup: Setup,
    episodes: Episodes = 100,
    first_seed: Annotated[
        int,
        Option(
            "--first-seed",
            "--seed",
            metavar="S",
            min=0,
            max=MAX_SEED,
            help="The episodes have seeds S, S+1, ...",
        ),
    ] = 10_000,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Score an agent or a rule. A project's rule is scored beside its agent."""
    from ..engine.core.workers import WorkerPool
    from ..engine.rollouts.seeds import report_seeds
    from ..engine.scores.scorecard import Scorecard
    from .opening import open_source
    from .scores import print_scorecard, print_scores, score_json, scorecard_json
    from .words import rule_json

    with WorkerPool(workers) as pool:
        opened = open_source(policy, setup, pool, "either")
        scorer, label = (_score_rule, "Rule") if opened.rule else (_score_agent, "Agent")
        result = scorer(opened, report_seeds(episodes, first_seed), pool)
    scores = (result.agent, result.rule) if isinstance(result, Scorecard) else (result,)
    for warning in dict.fromkeys(warning for score in scores for warning in score.warnings):
        warn(warning)
    task = (opened.rule or opened.trusted_agent()).task
    if as_json:
        score = result.rule if isinstance(result, Scorecard) else result
        beside_agent = scorecard_json(result) if isinstance(result, Scorecard) else {}
        run = {"episodes": episodes, "first_seed": first_seed, "returns": score.returns}
        said = rule_json(opened.rule) if opened.rule else {}
        print_json(score_json(score) | beside_agent | run | said)
    elif isinstance(result, Scorecard):
        print_scorecard(result, task)
    else:
        print_scores({label: result}, task)


def _score_agent(opened: "Opened", seeds: range, pool: "WorkerPool") -> "Score | Scorecard":
    from ..engine.scores.scoring import score_agent
    from .opening import tell_notes

    with closing(opened.trusted_agent().agent) as agent:
        spec = opened.trusted_environment()
        tell_notes(opened)
        with watched_job() as job:
            return score_agent(spec, agent, seeds, pool, job)


def _score_rule(opened: "Opened", seeds: range, pool: "WorkerPool") -> "Score | Scorecard":
    from ..engine.environments.make import describe
    from ..engine.scores.scoring import score_policy, score_rule
    from ..engine.tasks.matching import check_fits

    rule, spec, loaded = opened.required_rule(), opened.trusted_environment(), opened.loaded
    check_fits(rule.task, describe(spec, pool).task, "This rule", spec.name)
    if opened.untrusted:
        tell("The agent is Python code, so only the rule is scored. Add --trust to score both.")
    with watched_job() as job:
        if loaded is None or opened.untrusted or opened.log:
            return score_policy(spec, rule, seeds, pool, job)
        with closing(loaded.agent) as agent:
            return score_rule(spec, agent, rule, seeds, pool, job)
