"""Fuzz `load_policy`: any file gives a policy or a `PolicyError`.

pip install atheris && python -m tests.support.fuzz_policy -max_total_time=120
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["langguard.policy", "yaml"]):
    from langguard.policy import PolicyError, catalog, load_policy
    from langguard.policy.options import parameters

from langguard.testing import ScriptedModel

# Left out are the options that would load a model, call a service or write a file.
OUTSIDE = {"moderation", "model", "nli", "names", "audit"}
OPTIONS = {
    name: sorted(parameters(load()).keys() - OUTSIDE)
    for name, load in catalog.builtins().items()
    if name not in OUTSIDE
}
SETTINGS = ["max_chars", "max_retries", "fallback", "backoff", "allow", "risk", "variables", "ttl"]
WORDS = ["", "observe", "hash", "block", "PERSON", "type", "$ref", "~x/y", "(", "a\0", "user", "*"]


def value(data, depth=0):
    kind = data.ConsumeIntInRange(0, 6 if depth < 3 else 4)
    if kind < 5:
        number = data.PickValueInList([0, -1, 1, 0.5, 10**30, 10**400])
        text = data.ConsumeUnicode(4) if kind == 4 else data.PickValueInList(WORDS)
        return [None, data.ConsumeBool(), number, text, text][kind]
    items = [value(data, depth + 1) for _ in range(data.ConsumeIntInRange(0, 2))]
    return items if kind == 5 else {data.PickValueInList(WORDS): item for item in items}


def shaped(data):
    """Policies that get past the names, and so reach the constructors."""

    def some(keys):
        count = data.ConsumeIntInRange(0, 2)
        return {data.PickValueInList(keys): value(data) for _ in range(count)}

    name = data.PickValueInList(list(OPTIONS))
    entry = {name: some(OPTIONS[name]) if data.ConsumeBool() else value(data)}
    section = [entry] if data.ConsumeBool() else some(SETTINGS)
    return json.dumps({data.PickValueInList(["input", "output", "tool_calls", "vault"]): section})


def load(raw):
    text = shaped(atheris.FuzzedDataProvider(raw[1:])).encode() if raw[:1] > b"\x7f" else raw
    if not any(word.encode() in text for word in OUTSIDE):
        path.write_bytes(text)
        with contextlib.suppress(PolicyError):
            load_policy(path, model=ScriptedModel())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "policy.yaml")
        atheris.Setup([*sys.argv, "-max_len=64", "-len_control=0"], load)
        atheris.Fuzz()
