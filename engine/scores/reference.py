"""What a rule is compared with, in the words that reports use."""

from typing import NamedTuple


class Reference(NamedTuple):
    """``label`` heads a column."""

    label: str
    name: str
    possessive: str


AGENT = Reference("Agent", "the agent", "the agent's")
LOG = Reference("Log", "the log", "the log's")
RULE_BEFORE = Reference("Rule before", "the rule before", "the earlier rule's")
