"""Coverage-guided fuzzing of a redactor's stream. Needs `pip install atheris`.

python -m tests.support.fuzz_streaming pii -max_total_time=120
"""

import json
import sys

import atheris

with atheris.instrument_imports(include=["langguard"]):
    from langguard.guardrails import PII, Keywords, Links, Pattern, Restore, Secrets, Vault
    from tests.guardrails import test_links, test_pii_streaming, test_secrets
    from tests.support.chunking import streamed

COMMON = [
    *'\\"\n {}[]<>:,.-0，。中é\u200b\u00a0５\ud800',
    *['{"a": ', '", "', "\\n", '\\"', "\\u00", "\\u0040", "\\u4e2d", "\\ud83d", "<URL>", "1e5"],
    "some words " * 7,
]
TERMS = ["Initech", "Kim Lee", "café", "竞品", "a-1", "42", "straße", "C++"]
PATTERNS = [r"T-\d+", r"\bab+c?\b", r"(?m)^x.*$", r"\d{3}(-\d{2})?", r"(?i)项目\s*[a-z]+"]
PII_TOKENS = [*test_pii_streaming.VALUES, *test_pii_streaming.CUES, *test_pii_streaming.GLUE]

# Each redactor, with the whole tokens that lead into it: coverage cannot see inside a regex.
TARGETS = {
    "pii": (PII(), PII_TOKENS),
    "secrets": (Secrets(), test_secrets.FRAGMENTS),
    "links": (Links(["good.test"]), test_links.FRAGMENTS),
    "keywords": (Keywords(TERMS, action="redact"), [*TERMS, "Ini", "tech", "Kim", "\u0301", "ﬁ"]),
    "pattern": (Pattern(PATTERNS, action="redact"), ["T-", "ab", "bc", "x", "123", "-45", "项目"]),
    "restore": (Restore(Vault()), ["<EMAIL_ADDRESS_1>", "<PERSON_", "12>", "_"]),
}


def pieces_of(data, tokens):
    """Each pair of bytes is one piece: a character, a common token or one of the redactor's."""
    tables = [[chr(code) for code in range(128)], COMMON, tokens, tokens[::-1]]
    pairs = zip(data[::2], data[1::2], strict=False)
    return [tables[kind % 4][index % len(tables[kind % 4])] for kind, index in pairs]


def check(redactor, pieces):
    text = "".join(pieces)
    whole = redactor.redact(text)
    assert streamed(redactor, pieces) == whole, ascii(pieces)
    assert streamed(redactor, text) == whole, ascii(text)
    document = json.dumps({"a": text})
    whole = redactor.redact(document)
    assert isinstance(json.loads(whole), dict), ascii(document)
    assert streamed(redactor, document) == whole, ascii(document)


if __name__ == "__main__":
    redactor, tokens = TARGETS[sys.argv.pop(1)]
    atheris.Setup([*sys.argv, "-max_len=24"], lambda data: check(redactor, pieces_of(data, tokens)))
    atheris.Fuzz()
