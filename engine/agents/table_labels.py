"""The labels of a table's states, and telling a table's text from a rule's."""

import re

_INTEGER = re.compile(r"-?[0-9]{1,9}")
_FLAGS = {"true": 1, "false": 0}
_RULE_MARKS = re.compile(r":\s*(#.*)?$|[*=<>{]|[a-z]\(")


def reads_as_rule(text: str) -> bool:
    """Whether text under a table's suffix is a rule after all."""
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    if len(lines) == 1 and re.fullmatch(r"[^\W\d]\w*", lines[0]):
        return True  # One action, always.
    marked = sum(bool(_RULE_MARKS.search(line)) for line in lines if not key_of_text(line))
    rows = sum(bool(re.search(r"\d[\"']?\s*[,;\t|]\s*[\"']?[-+.]?\d+[^*]*$", ln)) for ln in lines)
    return text.lstrip().startswith("{") or (marked > rows and 3 * marked >= len(lines))


def key_of_text(text: str) -> tuple[int, ...]:
    """The numbers in a state's label, such as 7, S7 or (14, 10, False). Empty if it is none."""
    text = re.sub(r"\b(?:np\.)?u?int\d+|np\.|array|_\b", "", text[:400].strip().lower())
    if label := re.fullmatch(r"(?:s|state)[ _]?([0-9]{1,9})", text):
        return (int(label[1]),)
    words = re.findall(r"[^\s,;()\[\]]+", text)
    if not all(word in _FLAGS or _INTEGER.fullmatch(word) for word in words):
        return ()
    return tuple(_FLAGS[word] if word in _FLAGS else int(word) for word in words)
