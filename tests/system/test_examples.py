"""Each example shows what its first line says."""

import runpy
import sys
from pathlib import Path

import pytest

from tests.system.needs import needs_package

EXAMPLES = Path(__file__).parents[2] / "examples"
PRINTED = {
    "agent": ["write to kim@example.org", "Contact: <EMAIL_ADDRESS_1>", "tool is not allowed"],
    "function": ["saw: Send my receipt to <EMAIL_ADDRESS_1>", "to kim@example.org", "Sorry"],
    "httpx_assistant": ["answered: Await", "blocked: I can only help with httpx."],
    "own_graph": ["I am <EMAIL_ADDRESS>", "answered after 1 retry"],
    "pipe": ["is at <EMAIL_ADDRESS>", "Sorry"],
    "poisoned_email": ["came from the result of read_email", "Paid 480 euros to <IBAN_CODE_2>"],
    "protected_graph": ["to kim@example.org", "Sorry", "saw: Send my receipt to <EMAIL_ADDRESS_1>"],
    "rag": ["[2] Returns of damaged goods are handled by <EMAIL_ADDRESS>."],
    "support_bot": ["[waiting for staff]", "kim@example.org is refunded", "Acme cannot help"],
}


@pytest.mark.parametrize("name", PRINTED)
def test_what_it_prints(name, capsys, monkeypatch):
    if name == "support_bot":
        needs_package("fastapi")
    monkeypatch.delenv("LANGGUARD_MODEL", raising=False)
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert [line for line in PRINTED[name] if line not in printed] == []
