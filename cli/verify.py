"""``shapline verify``: how often episodes break a requirement, or a search for one that does."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from ..engine.core.errors import ShaplineError
from ..engine.core.progress import watched_job
from .options import (
    MAX_SEED,
    AsJson,
    Episode,
    Inputs,
    Outputs,
    Require,
    Setup,
    Time,
    Workers,
    setup_words,
    with_setup,
)
from .output import print_json, tell

if TYPE_CHECKING:
    from ..engine.core.workers import WorkerPool
    from ..engine.logs.log import Columns
    from ..engine.opening.opened import Opened
    from ..engine.requirements.evidence import Verification

_EXIT_CODES = {"met": 0, "broken": 1, "untested": 2}
_MOST_EPISODES = 1_000_000


@with_setup
def verify(
    sources: Annotated[
        list[str],
        Argument(metavar="POLICY | LOG...", help="An agent, a project, a rule's file, or logs."),
    ],
    setup: Setup,
    require: Require = None,
    episodes: Annotated[
        int | None,
        Option(
            "--episodes",
            metavar="N",
            min=1,
            max=_MOST_EPISODES,
            help="Default: 100, or at most 1000 in a search.",
        ),
    ] = None,
    first_seed: Annotated[
        int | None,
        Option(
            "--first-seed",
            "--seed",
            metavar="S",
            min=0,
            max=MAX_SEED,
            help="The episodes have seeds S, S+1, ... Default: 10000. It also seeds a search.",
        ),
    ] = None,
    bound: Annotated[
        str | None,
        Option("--bound", metavar="RATE", help="Run as many episodes as this needs, as in 0.1%."),
    ] = None,
    agent: Annotated[
        bool, Option("--agent", help="A project's agent or log, and not its rule.")
    ] = False,
    save: Annotated[
        bool, Option("--save", help="Keep the requirements and their evidence in the project.")
    ] = False,
    search: Annotated[
        bool, Option("--search", help="Look for one failure. The next three options imply it.")
    ] = False,
    vary: Annotated[
        list[str] | None,
        Option(
            "--vary", metavar="NAME=LOW..HIGH", help="An argument of the environment. Repeatable."
        ),
    ] = None,
    noise: Annotated[
        str | None,
        Option("--noise", metavar="LOW..HIGH", help="In percent of each feature's spread."),
    ] = None,
    delay: Annotated[
        str | None, Option("--delay", metavar="LOW..HIGH", help="Steps until an action acts.")
    ] = None,
    replay: Annotated[
        int | None,
        Option("--replay", metavar="S", min=0, max=MAX_SEED, help="Repeat a search's failure."),
    ] = None,
    inputs: Inputs = None,
    outputs: Outputs = None,
    time: Time = None,
    episode: Episode = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Count the episodes that break a requirement, and bound their rate. Or search for one.

    With no --require, use those that a project keeps. Exits with 1 if an episode breaks one, and
    with 2 if one could not be tested.
    """
    from ..engine.core.workers import WorkerPool
    from ..engine.opening.verifying import requirements_for, without_rule
    from ..engine.rollouts.seeds import FIRST_REPORT_SEED, report_seeds
    from .failures import Spans, print_replay, print_search
    from .opening import log_columns, tell_notes

    spans, wanted = Spans.read(vary or (), noise, delay), _rate(bound)
    is_chosen = search or replay is not None or spans != Spans({})
    if is_chosen and (save or bound):
        flag = "--save" if save else "--bound"
        raise ShaplineError(f"Episodes that a search chose give no bound. Leave out {flag}.")
    with WorkerPool(workers) as pool:
        opened = _open(sources, log_columns(inputs, outputs, time, episode), setup, pool)
        texts = requirements_for(opened, require or ())
        subject = without_rule(opened) if agent else opened
        if opened.loaded and not subject.rule:
            tell_notes(opened)
        if replay is not None:
            verdict = print_replay(subject, texts, spans, replay, pool, as_json)
        elif is_chosen:
            command = ["shapline", "verify", *sources, *setup_words(setup), *["--agent"] * agent]
            search_with = (spans, episodes, first_seed or 0)
            verdict = print_search(subject, texts, *search_with, command, pool, as_json)
        else:
            first = FIRST_REPORT_SEED if first_seed is None else first_seed
            seeds = report_seeds(episodes or _episodes_for(wanted), first)
            found = _counted(subject, texts, seeds, save, pool)
            _print(found, wanted, as_json)
            verdict = found.verdict
    raise Exit(_EXIT_CODES[verdict])


def _open(sources: list[str], columns: "Columns", setup: Setup, pool: "WorkerPool") -> "Opened":
    from ..engine.logs.recognition import is_log
    from ..engine.projects.archive import is_project
    from .opening import open_source, open_teacher

    path = Path(sources[0])
    # A project that has no rule yet is opened as its agent.
    if sources[1:] or columns != type(columns)() or is_project(path) or is_log(path):
        return open_teacher(sources, columns, setup, pool)
    return open_source(sources[0], setup, pool, "either")


def _rate(text: str | None) -> float | None:
    from ..engine.requirements.bounds import clean_episodes

    if text is None:
        return None
    number = text.strip().removesuffix("%")
    try:
        rate = float(number) / (100 if "%" in text else 1)
    except ValueError:
        raise ShaplineError(f"--bound takes a rate, such as 0.001 or 0.1%, not {text!r}.") from None
    clean_episodes(rate)
    return rate


def _episodes_for(wanted: float | None) -> int:
    from ..engine.requirements.bounds import clean_episodes

    if (count := 100 if wanted is None else clean_episodes(wanted)) > _MOST_EPISODES:
        raise ShaplineError(
            f"That bound needs {count:,} clean episodes, and the limit is {_MOST_EPISODES:,}."
        )
    return count


def _counted(
    subject: "Opened", texts: tuple[str, ...], seeds: range, save: bool, pool: "WorkerPool"
) -> "Verification":
    """With ``save`` the project's other requirements, and its other policy, are verified too."""
    from ..engine.opening.verifying import is_recorded, reverified, verify_opened
    from ..engine.projects.archive import update_project
    from ..engine.projects.project import Project

    project, request = subject.project, subject.request
    if subject.rule and is_recorded(subject):
        tell("The rule has no environment to play in, so its log is verified. Give one with --env.")
    if not save:
        with watched_job() as job:
            return verify_opened(subject, texts, seeds, pool, job)
    if project is None:
        raise ShaplineError(
            f"Requirements are saved in a project, and {request.source} is none. Leave out --save."
        )
    with watched_job() as job:
        project = project.requiring(texts)
        found = verify_opened(subject, project.requirements, seeds, pool, job)
        project = project.with_verification(found)
        if not subject.untrusted:
            project = reverified(project, seeds, pool, job)

    def with_evidence(stored: Project) -> Project:
        ours, theirs = ((p.loaded.task, p.loaded.environment) for p in (project, stored))
        if ours != theirs:
            raise ShaplineError(
                "Evidence is saved only for the project's own environment and names. Leave out "
                "the options that change them, or --save."
            )
        return stored.requiring(texts).with_verification(*project.verifications)

    update_project(request.path, with_evidence)
    tell(f"Saved the requirements and their evidence in {request.path}")
    return found


def _print(found: "Verification", wanted: float | None, as_json: bool) -> None:
    from ..engine.requirements.bounds import clean_episodes
    from .requirements import print_evidence, verification_json

    # With no wish stated, the next power of ten below what was shown.
    wanted = wanted or 10.0 ** -len(str(found.episodes // 3))
    if as_json:
        needs: dict[str, Any] = {"wanted_bound": wanted, "episodes_needed": clean_episodes(wanted)}
        print_json(verification_json(found) | needs)
        for each in found.evidence:
            if each.untested:
                tell(f'"{each.requirement}": {each.untested}')
    else:
        print_evidence(found)
        print(found.needs(wanted))
