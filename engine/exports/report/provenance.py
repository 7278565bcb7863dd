"""The report's sections on which files the rule came from, and on how to get it again."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence

from ...core import shell
from ...core.fingerprints import fingerprints
from ...core.shell import shell_command
from ...methods.results import OUT_OF_TIME, STOPPED, Extraction, Settings
from ...projects.versions import installed_versions
from ...rules.memory import unstacked
from ...rules.model import Rule
from ...tasks.task import Task
from ..origin import Origin
from ..text import export_text
from .markup import element, escape, table

_UNSAVED = "PROJECT.shapline"
_END = "END-OF-RULE"  # No line of a rule is this: a name with a hyphen is quoted.


def files(rule: Rule, origin: Origin) -> Iterator[str]:
    text = _text(rule, origin)
    rows = [(_file_for(text), "This rule, exported as text", _digest(text))]
    now, then = fingerprints(origin.files), origin.project.loaded.sources if origin.project else ()
    rows += [(name, "When it was opened", digest) for name, digest in then]
    rows += [(name, "Now", digest) for name, digest in now if (name, digest) not in then]
    yield table(("File", "As it was", "SHA-256"), rows, "hashes")
    for name in (name for name, digest in now if name in dict(then) and (name, digest) not in then):
        warning = f"{name} has changed since it was first opened. The figures may not repeat."
        yield element("p", warning, "warning")


def repeating(rule: Rule, origin: Origin) -> Iterator[str]:
    yield table((), _facts(origin), "facts")
    text, run, project = _text(rule, origin), origin.extraction, origin.project
    holds_it = bool(project and project.chosen and project.chosen.rule == rule)
    file = origin.project_file or _UNSAVED
    spec = origin.environment
    trust = ["--trust"] * bool(origin.is_function or (spec and spec.runs_code))

    if reason := _why_no_search_gives(rule, origin):
        yield element("p", reason)
    else:
        assert run
        yield element("p", "This repeats the search, which ends in this very rule:")
        start = _text(run.given, origin) if run.given else ""
        first = ["refit", _file_for(start), "--agent", file] if start else ["extract", file]
        yield from _script(start, *_searches(run, first, f"search-{_digest(text)[:8]}", trust))

    if origin.project_file and holds_it:
        yield element("p", "This writes the rule from its project, and repeats its evidence:")
        export = ["export", file, "-o", _file_for(text)]
        checks = [["check", file]] * bool(origin.checks)
        yield from _script("", export, *_measures(rule, origin, file, trust), *checks)
    else:
        yield element("p", "This writes the very rule, and repeats its evidence:")
        own = _file_for(text)
        checks = [["check", own, f"--given={a}", f"--then={b}"] for a, b in origin.checks]
        yield from _script(text, *_measures(rule, origin, own, trust), *checks)
    if origin.project_file or not reason:
        yield element("p", _holdings(origin), "note")


def _searches(run: Extraction, first: list[str], stem: str, trust: list[str]) -> list[list[str]]:
    """The first search, and each that continued it from a project of its own."""
    opening, *later = (*(leg.settings for leg in run.earlier), run.settings)
    commands, saved = [[*first, *_options(opening, run.rule.task), *trust]], f"{stem}.shapline"
    for settings in later:
        commands[-1] += ["-o", saved]
        budget = settings.written_budget
        options = {"method": settings.method, "budget": budget, "episodes": settings.episodes}
        commands.append(["extract", saved, "--continue", *_words(options), *trust])
    return commands


def _why_no_search_gives(rule: Rule, origin: Origin) -> str:
    run = origin.extraction
    if run is None:
        return "This rule was typed or read from a file, so there is no search to repeat."
    if rule != run.rule:
        how = "edited after the search, or picked from its other sizes"
        return f"This rule was {how}. Repeating the search would give another."
    if STOPPED in run.remarks or any(leg.stopped for leg in run.earlier):
        return "The search was stopped by hand, so a repeat would not end in this rule."
    if OUT_OF_TIME in run.remarks:
        return "The search was stopped by the clock, so a repeat may not end in this rule."
    if not (origin.scorecard or origin.held_out):
        return "The search ran with other settings of the environment than these."
    if origin.is_live:
        return "The agent is a function in a script, which no file holds. Run that script again."
    return ""


def _holdings(origin: Origin) -> str:
    spec, said = origin.environment, []
    if not origin.project_file:
        said.append(f"Save the project as {_UNSAVED} first.")
    if origin.is_function:
        said.append(
            f"The project file names the function {origin.agent} and does not hold it. "
            "Keep that Python file with it."
        )
    else:
        said.append(f"The project file holds {'the log' if origin.log else origin.reference.name}.")
    if spec:
        code = ", and not its code" * spec.runs_code
        said.append(f"It has the environment's name and settings{code}.")
    return " ".join(said)


def _measures(rule: Rule, origin: Origin, file: str, trust: list[str]) -> Iterator[list[str]]:
    if card := origin.scorecard:
        yield ["evaluate", file, *_seeds(card.rule.seeds[0], len(card.rule.seeds)), *trust]
    if (own := origin.verification_of(rule)) and not own.on_log:
        seeds = _seeds(own.first_seed, own.episodes)
        yield ["verify", file, *_required(own.requirements), *seeds, *trust]


def _script(text: str, *commands: list[str]) -> Iterator[str]:
    """Lines to paste into a shell. They first write the rule ``text`` to its file, if given."""
    lines = [shell_command("shapline", *words) for words in commands]
    if text and shell.WINDOWS:  # cmd.exe has no way to quote several lines.
        yield element("p", f"Save this as {_file_for(text)}.", "note")
        yield _lines(text.splitlines())
    elif text:
        lines = [f"cat > {_file_for(text)} <<'{_END}'", *text.splitlines(), _END, *lines]
    if lines:
        yield _lines(lines)


def _lines(lines: Sequence[str]) -> str:
    return "<pre>" + "".join(f"<span>{escape(line)}\n</span>" for line in lines) + "</pre>"


def _text(rule: Rule, origin: Origin) -> str:
    return export_text(unstacked(rule), origin)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _file_for(text: str) -> str:
    """Named for its contents, so that writing it replaces nothing else."""
    return f"rule-{_digest(text)[:8]}.txt"


def _facts(origin: Origin) -> Iterator[tuple[str, str]]:
    if spec := origin.environment:
        settings = [f"{key} = {json.dumps(value)}" for key, value in spec.kwargs.items()]
        settings += ["with the time feature"] * spec.time_feature
        settings += [f"at most {spec.max_steps} steps"] * bool(spec.max_steps)
        yield "Environment", ", ".join([spec.name, *settings])
    if run := origin.extraction:
        explanation = run.analysis.explanation
        size = f"{len(origin.log.roles):,} rows" if origin.log else f"{run.env_steps:,} steps"
        size += f" in {len(run.earlier) + 1} searches" * bool(run.earlier)
        if run.settings.seconds is not None:
            size += f", {'the last ' * bool(run.earlier)}with a limit of {run.settings.seconds:g} s"
        kind = "sampled" if explanation.sampled else "enumerated"
        yield "Extraction", f"seed {run.settings.seed}, {size}"
        yield "Shapley values", f"{len(explanation.states):,} states, coalitions {kind}"
    if card := origin.scorecard:
        both = f"for {card.reference.label.lower()} and rule alike"
        yield "Scoring seeds", f"{card.rule.seeds[0]} to {card.rule.seeds[-1]}, {both}"
    now = installed_versions()
    for label, versions in (("Extracted with", origin.versions), ("Report made with", now)):
        if versions and not (label == "Report made with" and now == origin.versions):
            yield label, ", ".join(" ".join(pair) for pair in versions)


def _seeds(first: int, count: int) -> list[str]:
    return ["--episodes", str(count), "--first-seed", str(first)]


def _required(requirements: Sequence[str]) -> list[str]:
    return [word for text in requirements for word in ("--require", text)]


def _options(settings: Settings, task: Task) -> list[str]:
    aliases = [f"s{i}" for i in range(len(task.features))]
    if space := task.state_space:  # There s3 is a state, 3 is a category, and the time is last.
        aliases = [*map(str, range(space.width)), f"s{space.one_hot_width}"]
    features = settings.features and ",".join(aliases[i] for i in settings.features)
    options = {
        "method": settings.method,
        "seed": settings.seed,
        "form": settings.form,
        "max-terms": settings.max_terms,
        "budget": settings.written_budget,
        "features": features,
        "boundary-fit": settings.boundary_fit,
        "clusters": settings.clusters,
        "count": settings.states,
        "episodes": settings.episodes,
    }
    if settings.refit:
        names = ["method", "seed", "budget", "episodes"]
        names += ["count"] * (settings.states != Settings.states)
        options = {name: options[name] for name in names}
    return _words(options) + _required(settings.requirements)


def _words(options: Mapping[str, object]) -> list[str]:
    given = ((f"--{name}", str(value)) for name, value in options.items() if value is not None)
    return [word for pair in given for word in pair]
