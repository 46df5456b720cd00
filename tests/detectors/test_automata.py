import pytest
import re2

from langguard.detectors import automata


def test_spans_are_counted_in_characters():
    found = automata.spans(automata.searcher("b+"), automata.encode("汉bb\ud800b"))
    assert list(found) == [(1, 3), (4, 5)]


@pytest.mark.parametrize(
    ("owner", "name", "replacement"),
    [(re2, "_Anchor", object()), (automata, "_bare_match", lambda patterns: lambda data: None)],
    ids=["gone", "changed"],
)
def test_a_private_name_of_re2_is_checked_before_use(monkeypatch, owner, name, replacement):
    monkeypatch.setattr(owner, name, replacement)
    automata._check_private_names.cache_clear()
    with pytest.raises(ImportError, match="google-re2 has changed"):
        automata.searcher("a")
