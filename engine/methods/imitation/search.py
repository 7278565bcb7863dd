"""Imitation in the scores form: small trees that agree with the agent, also where they lead.

Each round searches for the tree with the fewest mistakes at every size, and runs some of them.
Return plays no part in the fitting. It only chooses among the candidates.
"""

from ...rules.model import Node, Rule, Tree, terms
from ...tasks.policy import Oracle
from ..dagger import Aggregate, combinations_within, improving, spread
from ..dataset import Dataset, groups_of
from ..evaluator import Evaluator
from ..guidance import for_trees
from ..results import Form
from ..rounding import Fitted
from .frontier import Frontier
from .training_set import Emphasis

_EMPHASES: tuple[Emphasis, ...] = ("stakes", "agreement", "regret", "start", "stakes", "agreement")
_EXPLORATIONS = 3
_RULES_PER_ROUND = 6
_TOLERANCE = 0.002


class ScoresImitation:
    """Gives the evaluator rules that are fitted to the agent."""

    form: Form = "scores"

    def __init__(self, dataset: Dataset, oracle: Oracle, evaluator: Evaluator) -> None:
        self._task, self._evaluator = dataset.task, evaluator
        self._guidance = for_trees(dataset, evaluator.settings)
        self._groups = groups_of(dataset.task)
        self._aggregate = Aggregate(dataset, oracle, evaluator)
        rules = [rule for rule in dataset.earlier if rule.form == "scores" and not rule.quantities]
        self._roots: list[list[Node]] = [
            [tree.root for rule in rules for tree in rule.trees if tree.outputs == group]
            for group in self._groups
        ]
        self._round_steps = evaluator.left / 12

    def sketch(self) -> None:
        """A first look, with no search: the linear rule and the paper's, and their prunings."""
        self._try_out(self._fit(0), _RULES_PER_ROUND // 2)

    def take_round(self) -> None:
        self._try_out(self._fit(_EXPLORATIONS), _RULES_PER_ROUND)

    def _fit(self, explorations: int) -> list[Frontier]:
        evaluator, number = self._evaluator, self._aggregate.rounds
        evaluator.check_stop()
        evaluator.begin(f"Fitting rules, round {number + 1}")
        sets = self._aggregate.training_sets(self._groups, _EMPHASES[number % len(_EMPHASES)])
        # No tree of several needs all the terms, and the search's time grows with its room.
        most = (
            evaluator.max_terms
            if len(sets) == 1
            else evaluator.max_terms * 4 // (2 + 2 * len(sets))
        )
        frontiers = []
        for training, guidance, roots in zip(sets, self._guidance, self._roots, strict=True):
            frontier = Frontier(training, guidance.hints(training.states), most, evaluator.pool)
            frontier.start(guidance.starts if number == 0 else ())
            frontier.start_from_categories(evaluator.random)
            frontier.refit(roots)
            for _ in range(explorations if training.usable[:-1].any() else 0):
                if not evaluator.job.stopping:
                    frontier.explore(evaluator.random)
            roots[:] = frontier.steps()
            frontiers.append(frontier)
        return frontiers

    def _try_out(self, frontiers: list[Frontier], count: int) -> None:
        """Run rules from along the frontier."""
        evaluator = self._evaluator
        evaluator.begin(f"Trying rules, round {self._aggregate.rounds + 1}")
        options = [frontier.scored for frontier in frontiers]
        joint = combinations_within(options, lambda o: (terms(o[1]), o[0]), evaluator.max_terms)
        steps = improving([(loss, [root for _, root in chosen]) for _, loss, chosen in joint], 0.02)
        # The plain linear rule often does better than its mistakes suggest.
        forests = [*spread(steps, count - 1), [frontier.linear for frontier in frontiers]]
        rules = (Rule(tuple(map(Tree, self._groups, roots)), self._task) for roots in forests)
        fits = [Fitted(rule, frontiers[0].training.states) for rule in rules]
        trials = [evaluator.trial(fitted(_TOLERANCE), fitted) for fitted in fits]
        self._aggregate.try_out(trials, self._round_steps)
