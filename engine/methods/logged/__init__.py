"""From a log to a rule: what differs from an agent and its simulator."""
