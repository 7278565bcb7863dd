"""Repair: a search that meets the requirements first, with before and after."""

from ...engine.methods.results import Extraction
from ..model.workspace import Workspace
from ..widgets.containers import Card, labelled, row
from ..widgets.controls import Choice, Count, button
from ..widgets.labels import Label
from ..wording import counted, decimals_for, for_window, number
from .tally import Tally, show_count

_BUDGET = 2_000_000


class RepairCard(Card):
    def __init__(self, workspace: Workspace) -> None:
        start, terms = Choice("", 8), Count(0, 1000, default="Default")
        budget = Count(1000, step=100_000)
        repair = button("Repair", "Meet the requirements first, and then seek return", self._start)
        change, remarks = Tally(), Label(role="warning", wrap=True)
        fields = labelled("From", start), labelled("Steps", budget), labelled("Terms", terms)
        super().__init__("Repair", row(*fields, None, repair), change, remarks)
        self._workspace, self.start, self.budget, self.terms = workspace, start, budget, terms
        self.repair, self.change, self.remarks = repair, change, remarks
        start.setToolTip("Search afresh, or keep this rule's shape and add guards at its top")
        budget.setToolTip("The most environment steps that the repair may take")
        budget.setValue(_BUDGET)
        terms.setToolTip("The most terms that a rule found afresh may have")
        terms.setValue(20)
        repair.setProperty("role", "primary")
        change.sides[0].setText("Before")
        change.sides[1].setText("After")
        start.activated.connect(self._refresh)
        workspace.verifier.changed.connect(self._refresh)
        workspace.extractor.refit_refused.connect(lambda why: remarks.say(for_window(why), "bad"))
        self._refresh()

    def _start(self) -> None:
        afresh = self.start.currentData() == "agent"
        self._workspace.extractor.repair(afresh, self.budget.value(), self.terms.chosen())

    def _refresh(self) -> None:
        session, verifier = self._workspace.session, self._workspace.verifier
        self.setVisible(bool(session.requirements and not session.log))
        ways = [("the agent", "agent"), *[("this rule", "rule")] * bool(session.rule)]
        self.start.offer(ways, (session.rule and self.start.currentData()) or "agent")
        self.terms.setEnabled(self.start.currentData() == "agent")
        self.repair.setEnabled(verifier.possible)
        self.remark.setText("running…" if session.run else "")
        run = verifier.repair
        self.change.setVisible(run is not None)
        self.remarks.say(for_window("\n".join(run.remarks)) if run else "", "warning")
        if run:
            self._present(run)

    def _present(self, run: Extraction) -> None:
        session, verifier = self._workspace.session, self._workspace.verifier
        card, given = run.agent_scorecard, run.given
        self.change.name_rows((*session.requirements, "Return", "Terms"))
        start = "the rule that it started from" if given else session.reference.name
        self.change.heading.setText(f"On seeds that the repair never saw. Before is {start}.")
        *counts, returns, terms = (labels[1:] for labels in self.change.rows)
        for side, found in enumerate((verifier.before_repair, verifier.shown[1])):
            for index, labels in enumerate(counts):
                show_count(labels[side], found, index, "…" if verifier.busy else "–")
        same = (r.scorecard for r in session.results if given and r.rule.shape == given.shape)
        before = next((c.rule for c in same if c), None) if given else card.agent
        decimals = decimals_for(card.rule.mean)
        for side, (score, rule) in enumerate(((before, given), (card.rule, run.rule))):
            returns[side].say(number(score.mean, decimals) if score else "–", "")
            returns[side].setToolTip(counted(len(score.seeds), "episode") if score else "")
            terms[side].say(f"{rule.terms:,}" if rule else "–", "")
