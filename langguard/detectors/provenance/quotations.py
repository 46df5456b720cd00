"""Take the documents back out of a prompt that they were written into."""

import re
from collections.abc import Iterable

from langguard.detectors.provenance.readings import read
from langguard.detectors.provenance.spelling import plain

_PHRASE = re.compile(r"\w[\w ,.，。]*")
_ANCHOR = 40
_DISTINCTIVE = 20


def without(prompt: str, documents: Iterable[str]) -> str:
    """What is left of `prompt`. Where a document's bounds are unclear, more goes."""
    for document in filter(str.strip, documents):
        if document in prompt:
            prompt = prompt.replace(document, "\n")
        elif len(prompt) > _DISTINCTIVE and _holds(prompt, document):
            prompt = _cut(plain(prompt), plain(document))
    return prompt


def _holds(prompt: str, document: str) -> bool:
    """Whether it is there escaped or shortened."""
    if len(document) >= _ANCHOR and document[:_ANCHOR] in prompt:
        return True
    if len(document) > 2 * len(prompt):
        return False
    quoted = read(document).whole.vocabulary
    return len(quoted) > 3 and len(quoted & read(prompt).whole.vocabulary) >= 0.8 * len(quoted)


def _cut(prompt: str, document: str) -> str:
    phrases = _PHRASE.findall(document) or [document]
    head, tail = phrases[0][:_ANCHOR], phrases[-1][-_ANCHOR:]
    start, end = max(0, prompt.find(head)), prompt.rfind(tail)
    return prompt[:start] + ("" if end < start else "\n" + prompt[end + len(tail) :])
