"""The step after the paper's: how the run's own rule differs from the paper's rule, and why."""

from ...engine.methods.results import Extraction
from ...engine.rules.model import Rule
from ..plots.marks import AGREES, DISAGREES
from ..wording import counted, number
from .scene import Cast, Scene, Side, Text
from .steps import acts_alike, paper_return

_MOST_NAMED = 3
_HOW = {
    "faithful": "So the Faithful method tries many shapes of rule, starting from the features "
    "with large Shapley values: it plays each, asks the agent what it would have done, and "
    "corrects the rule.",
    "tuned": "So the Tuned method starts from rules that imitate the agent, and then keeps "
    "changes that earn more reward, even where the agent would act otherwise.",
    "log": "So the Faithful method fits rules of many shapes to the logged actions themselves, "
    "and judges them on rows that they were not fitted to.",
    "refit": "This rule has not come from those steps: its shape was given, and a refit found its "
    "numbers.",
}


def goes_further(extraction: Extraction) -> bool:
    return extraction.settings.method != "paper" or extraction.settings.refit


def changes(cast: Cast) -> Scene:
    run, paper = cast.found.extraction, cast.found.paper
    method = run.settings.method
    kind = "refit" if run.settings.refit else "log" if cast.is_log else method
    maker, after = "a refit" if kind == "refit" else method.capitalize(), ""
    if card := run.scorecard:
        after = f"Its return is {number(card.rule.mean)} over "
        after += f"{counted(len(card.rule.returns), 'fresh episode')}, and the agent's is "
        after += f"{number(card.agent.mean)}."
    why = f" Why this one: {run.trade_off.reason}" * (len(run.trade_off.candidates) > 1)
    after += f" {_differences(paper, run.rule)}{why * bool(run.trade_off.reason)}"
    return Scene(
        "What changed from the paper's rule, and why",
        "",
        (
            "The paper's steps allow one straight boundary for each pair of actions, fitted "
            "through a few states, and they never mend its mistakes or shorten it.",
            _HOW.get(kind, f"The {method} method looks for a rule in a way of its own."),
        ),
        _side(cast, "The paper's rule, from step 6", paper, paper_return(cast)),
        _side(cast, f"The final rule, by {maker}", run.rule, after),
        [
            (AGREES.glyph, AGREES.colour, f"the rule acts as the {cast.subject} does"),
            (DISAGREES.glyph, DISAGREES.colour, "it acts otherwise"),
            ("", AGREES.colour, "A term is one use of a feature or a constant."),
        ],
    )


def _side(cast: Cast, name: str, rule: Rule, remark: str) -> Side:
    title, mistakes = f"{name}: {counted(rule.terms, 'term')}", cast.found.mistakes(rule)
    if mistakes is None:
        return None, Text(title, rule, remark.strip())
    caption = f"It {acts_alike(cast, mistakes)}. {remark.strip()}"
    return cast.states({AGREES: ~mistakes, DISAGREES: mistakes}), Text(title, rule, caption)


def _differences(paper: Rule, rule: Rule) -> str:
    if rule.shape == paper.shape:
        return "Nothing better was found, so it is the paper's rule."
    own = len(rule.task.features)
    before, after = ({i for i in each.features_used if i < own} for each in (paper, rule))
    said = []
    for verb, features in (("drops", before - after), ("adds", after - before)):
        names = [rule.task.feature_names[i] for i in sorted(features)]
        if names:
            few = len(names) <= _MOST_NAMED
            said.append(f"{verb} {', '.join(names) if few else counted(len(names), 'feature')}")
    if rule.quantities:
        said.append(f"names {counted(len(rule.quantities), 'quantity', 'quantities')} with “let”")
    return f"It {', and '.join(said)}." if said else "It reads the same features."
