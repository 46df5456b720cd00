"""Check that a redactor's stream adds up to its whole-text result."""

import random

from langguard.core.redaction.text import TextStream


def streamed(redactor, pieces):
    stream = TextStream(redactor)
    return "".join(map(stream.feed, pieces)) + stream.feed("", last=True)


def mixtures(fragments, count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        yield "".join(rng.choices(fragments, k=rng.randint(1, 14)))


def assert_streams_alike(redactor, texts):
    rng = random.Random(0)
    for text in texts:
        cuts = sorted(rng.choices(range(len(text) + 1), k=len(text) // 6 + 1))
        uneven = [text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        for pieces in (list(text), uneven):
            assert streamed(redactor, pieces) == redactor.redact(text), pieces


def mean_held(redactor, text):
    """Characters held back after each three-character piece of a text that stays as it is."""
    stream, released, held = TextStream(redactor), 0, []
    for start in range(0, len(text), 3):
        released += len(stream.feed(text[start : start + 3]))
        held.append(min(start + 3, len(text)) - released)
    return sum(held) / len(held)


PROSE = (
    "The key to a good source of water is patience: dig slowly, and let the action of the rain "
    "do its work. Is the password to success a secret? Initially it seems so [1], but it is not!",
    "密码学是研究如何安全通信的学科。我们先介绍基本概念，再说明如何用Python生成密钥，最后给出一些建议。",
)
