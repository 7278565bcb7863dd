"""The step after the paper's: how the run's own rule differs from the paper's rule, and why."""

from ...engine.methods.results import Extraction
from ...engine.rules.model import Rule
from ..wording import counted, number
from .figures import acts_alike, by_action, trial_return
from .scene import Cast, Scene, Text

_MOST_NAMED = 3
_HOW = {
    "faithful": "This run used Shapline's own Faithful method, for which their rule is only one "
    "candidate: guided by the Shapley values of step 2, it tries many other shapes, plays each, "
    "and corrects it wherever the agent would have acted otherwise.",
    "tuned": "This run used Shapline's own Tuned method, for which their rule is only one "
    "candidate: it starts from rules that imitate the agent, and then keeps changes that earn more "
    "reward, even where the agent would act otherwise.",
    "log": "This run used Shapline's own Faithful method, which fits rules of many shapes to the "
    "logged actions themselves, and judges them on rows that they were not fitted to.",
    "refit": "This rule has not come from those steps: its shape was given, and a refit found its "
    "numbers.",
}
_MISTAKES = "Mistakes add up over an episode, so which states are wrong matters more than how many."
_ENOUGH = "Longer rules did not gain enough to be worth their extra terms."
_WHY = {
    "faithful": _ENOUGH,
    "log": _ENOUGH,
    "tuned": "It is the shortest that earned about as much as the best.",
}


def goes_further(extraction: Extraction) -> bool:
    return extraction.settings.method != "paper" or extraction.settings.refit


def changes(cast: Cast) -> Scene:
    run, paper = cast.found.extraction, cast.found.paper
    method, trade_off, card = run.settings.method, run.trade_off, run.scorecard
    kind = "refit" if run.settings.refit else "log" if cast.is_log else method
    maker = "a refit" if kind == "refit" else method.capitalize()
    earned = trial_return(cast, trade_off.candidates[trade_off.default])
    if card:
        episodes = counted(len(card.rule.returns), "fresh episode")
        earned += (
            f" On {episodes} it is {number(card.rule.mean)}, against {number(card.agent.mean)}."
        )
    is_usual = kind in _WHY and not run.settings.requirements
    why = _WHY[kind] if is_usual else trade_off.reason
    if kind != "tuned" and is_usual and trade_off.candidates[-1].rule.terms <= run.rule.terms:
        why = "Shorter rules did worse." * (len(trade_off.candidates) > 1)
    return Scene(
        "What changed from the paper's rule, and why",
        "",
        (
            "The paper's steps give one straight boundary for each pair of actions, and never mend "
            "its mistakes or shorten it.",
            _HOW.get(kind, f"The {method} method looks for a rule in a way of its own."),
        ),
        _side(
            cast,
            "The paper's rule, from step 6",
            paper,
            trial_return(cast, cast.found.tried),
            _MISTAKES * bool(cast.found.tried and card),
        ),
        _side(
            cast,
            f"The final rule, by {maker}",
            run.rule,
            earned,
            f"{_differences(paper, run.rule)} {why}",
        ),
        [("", "", "A term is one use of a feature or a constant.")],
    )


def _side(cast: Cast, name: str, rule: Rule, *remarks: str) -> Text:
    said = (f"{acts_alike(cast, rule)} {by_action(cast, rule)}", *remarks)
    caption = "\n".join(f"•  {each.strip()}" for each in said if each.strip())
    return Text(f"{name}: {counted(rule.terms, 'term')}", rule, caption)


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
        said.append(
            f"names {counted(len(rule.quantities), 'quantity', 'quantities')} of its own (“let”)"
        )
    return f"It {', and '.join(said)}." if said else "It reads the same features."
