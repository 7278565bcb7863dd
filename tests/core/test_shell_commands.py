import shlex

import pytest

from shapline.engine.core import shell


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\agents\é.py:make", r"C:\agents\é.py:make"),
        ("an agent.zip", '"an agent.zip"'),
        ("R&D's.zip", '"R&D\'s.zip"'),
        ("net_arch=[8, 4]", '"net_arch=[8, 4]"'),
        ('id="a b"', '"id=""a b"""'),
        ("my runs\\", r'"my runs\\"'),
        (r"a\"b", r'"a\\""b"'),
        ("", '""'),
    ],
)
def test_a_word_is_quoted_for_the_system_s_own_shell(monkeypatch, word, quoted):
    monkeypatch.setattr(shell, "WINDOWS", True)
    assert shell.shell_command("shapline", word) == f"shapline {quoted}"
    monkeypatch.setattr(shell, "WINDOWS", False)
    assert shlex.split(shell.shell_command("shapline", word)) == ["shapline", word]
