import re

import pytest

from langguard.guardrails import PII
from tests.support.chunking import PROSE, assert_streams_alike, mean_held, mixtures

pii = PII(["URL", "MAC_ADDRESS"])
MARKED = [
    "See ⟦https://example.com/a/b?q=1&r=2#top⟧.",
    "Is it ⟦HTTP://localhost:8080/x⟧, or ⟦www.example.museum⟧?",
    "[docs](⟦https://en.example.org/wiki/Tree_(graph)⟧) and (⟦example.com⟧)",
    "['⟦https://a.example/o'neil⟧','⟦example.co.uk/b⟧']",
    '<a href="⟦http://[2001:db8::1]/p⟧">⟦example.io:8443⟧</a>',
    "请访问⟦https://example.cn/帮⟧".replace("帮⟧", "⟧帮助") + "或⟦example.com.cn⟧。",
    "Short: ⟦sho.rt.ly/3xYz⟧",
    "Open setup.py, read os.name and self.id, then call np.dev() or a.company.",
    "kim@example.com, src/main.co, http:// alone",
    "网卡⟦00:1a:2b:3c:4d:5e⟧坏了, ⟦00-1A-2B-3C-4D-5E⟧ and ⟦001a.2b3c.4d5e⟧.",
    "ff:ff:ff:ff:ff:ff, 12:30:45, 00:1a:2b:3c:4d:5e:6f:70 and 00:1a-2b:3c:4d:5e",
]
TEXTS = [re.sub("[⟦⟧]", "", marked) for marked in MARKED]


@pytest.mark.parametrize(("marked", "text"), list(zip(MARKED, TEXTS, strict=True)), ids=ascii)
def test_exactly_the_value_is_found(marked, text):
    assert [text[f.start : f.end] for f in pii.find(text)] == re.findall("⟦(.*?)⟧", marked)


def test_they_are_found_only_on_request():
    assert PII().find("https://example.com/a 00:1a:2b:3c:4d:5e") == []


def test_they_stream():
    assert pii.streams
    assert mean_held(pii, PROSE[0]) < 5
    assert_streams_alike(pii, mixtures([*TEXTS, *" .:/-'()a1", "https", "www", "com"], 150))
