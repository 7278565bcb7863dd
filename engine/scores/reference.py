"""What a rule is compared with, in the words that reports use."""

import re
from typing import NamedTuple


class Reference(NamedTuple):
    """``label`` heads a column."""

    label: str
    name: str
    possessive: str

    def reword(self, text: str) -> str:
        """Shapline's own words about the agent, said of this. ``text`` may hold no user's names."""

        def said(match: re.Match[str]) -> str:
            words = self.possessive if match[2] else self.name
            words = words if match[1] else words.removeprefix("the ")
            return words.capitalize() if match[0][0].isupper() else words

        return re.sub(r"\b([Tt]he )?[Aa]gent('s)?\b", said, text)


AGENT = Reference("Agent", "the agent", "the agent's")
LOG = Reference("Log", "the log", "the log's")
RULE_BEFORE = Reference("Rule before", "the rule before", "the earlier rule's")
