"""Coverage-guided fuzzing of the JSON extractor. Needs `pip install atheris`.

python -m tests.support.fuzz_json -max_total_time=120
"""

import json
import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["langguard"]):
    from langguard.detectors.json.backslashes import misreads
    from langguard.detectors.json.errors import Rejected
    from langguard.detectors.json.extract import candidates

# Bytes above ASCII stand for whole tokens, since coverage cannot see inside a regular expression.
TOKENS = [
    *"{}[](),:\"'`“”‘’，：｛｝\\\n\ud800中²٣",
    *["<think>", "</think>", "```", "```json\n", "//", "/*", "*/", "# ", "true", "None", "null"],
    *['{"a":', '"b"', "[1]", "1e999", "\\u", "\\ud83d", "\\x4", '\\"', " is ", "1.5"],
]


def found(text):
    with suppress(Rejected):
        return candidates(text)
    return []


def check(data):
    text = "".join(chr(byte) if byte < 128 else TOKENS[byte % len(TOKENS)] for byte in data)
    for clean, value in found(text):
        assert json.loads(clean) == value, ascii(text)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        assert [c.value for c in found(clean)] == [value], ascii(text)
    # Whatever a string holds, the document is read as it is, and no prefix of it is accepted.
    for value in ([text, [1]], {text: {"a": text}}, text):
        whole = json.dumps(value, ensure_ascii="\ud800" in text)
        if "\ud800" not in text and not misreads(whole):
            assert [c.value for c in found(whole)] == [value], ascii(whole)
        assert not found(whole[: sum(data) % len(whole)]), ascii(whole)
    try:
        value = json.loads(text)
    except ValueError:
        return
    assert misreads(text) or [c.value for c in found(text)] in ([], [value]), ascii(text)


if __name__ == "__main__":
    atheris.Setup([*sys.argv, "-max_len=40"], check)
    atheris.Fuzz()
