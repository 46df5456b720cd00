"""The terms that a text is searched by: English stems, and Chinese characters and their pairs."""

import re
import unicodedata
from functools import lru_cache

from bm25s.stopwords import STOPWORDS_EN_PLUS
from Stemmer import Stemmer

_HAN = "\u3400-\u9fff"
_TOKEN = re.compile(rf"([{_HAN}]+)|[^\W{_HAN}]+")
_HUMP = re.compile(r"_|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_PLACEHOLDER_OR_LINK = re.compile(r"<[A-Z][A-Z_\d]+>|\]\([^()\s]{1,500}\)")
_ASKING = (
    "please tell explain describe want need know would could might must hi hello thanks "
    "happen happens many much"
)
_EMPTY = frozenset([*STOPWORDS_EN_PLUS, *_ASKING.split(), ""])
_EMPTY_CHINESE = re.compile(
    "为什么|什么|怎么样|怎么办|怎么|怎样|如何|多少|多久|多长|哪些|哪里|哪个|请问|是否|能否|可以|应该"
    "|需要|一下|告诉|知道|你好|您好|谢谢|[我你您他]们?|[的了吗呢吧啊是有和在几]"
)


def terms(text: str) -> list[str]:
    text = _PLACEHOLDER_OR_LINK.sub(" ", unicodedata.normalize("NFKC", text))
    found: list[str] = []
    for token in _TOKEN.finditer(_EMPTY_CHINESE.sub(" ", text)):
        if run := token[1]:
            found += [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
        else:
            found += _stems(token[0][:50])
    return found


def is_chinese_term(term: str) -> bool:
    return "\u3400" <= term[0] <= "\u9fff"


@lru_cache(maxsize=100_000)
def _stems(word: str) -> list[str]:
    """`ReadTimeout` and `NO_PROXY` are found by their whole names and by each part."""
    forms = dict.fromkeys(each.casefold() for each in (word.strip("_"), *_HUMP.split(word)))
    stemmer = Stemmer("english", 0)  # one must not be shared between threads
    return [stemmer.stemWord(form) for form in forms if form not in _EMPTY]
