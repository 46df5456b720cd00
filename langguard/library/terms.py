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
_HOW = re.compile(r"\bhow (?:long|often|far|soon|old|big)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[.,;:!?]\s|[。，；：！？\n]")
_ENOUGH_WORDS = 3
_ENOUGH_SHARE = 0.4


def terms(text: str) -> list[str]:
    text = _PLACEHOLDER_OR_LINK.sub(" ", unicodedata.normalize("NFKC", text))
    found: list[str] = []
    for token in _TOKEN.finditer(_EMPTY_CHINESE.sub(" ", text)):
        if run := token[1]:
            found += [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
        else:
            found += _stems(token[0][:50])
    return found


def touches(passage: str, question: str) -> bool:
    """Whether a passage has enough of a question's words to be worth quoting.

    People wrap a question in greetings and background, so one clause of it is enough.
    """
    held = set(terms(passage))
    question = _HOW.sub(" ", question)
    clauses = (set(terms(clause)) for clause in _CLAUSE_END.split(question))
    for asked in set(terms(question)), *(clause for clause in clauses if _words(clause) > 1):
        shared = _words({term for term in asked & held if not _is_by_chance(term, asked, held)})
        if shared and (shared >= _ENOUGH_WORDS or shared >= _ENOUGH_SHARE * _words(asked)):
            return True
    return False


def _is_chinese(term: str) -> bool:
    return "\u3400" <= term[0] <= "\u9fff"


def _words(found: set[str]) -> float:
    """A Chinese word has about two characters. Their pairs only repeat them."""
    return sum((len(term) == 1) / 2 if _is_chinese(term) else 1 for term in found)


def _is_by_chance(term: str, asked: set[str], held: set[str]) -> bool:
    """Any Chinese text has many of the characters, so one counts only beside its neighbour."""
    pairs = {pair for pair in asked if len(pair) == 2 and term in pair}
    return _is_chinese(term) and bool(pairs) and held.isdisjoint(pairs)


@lru_cache(maxsize=100_000)
def _stems(word: str) -> list[str]:
    """`ReadTimeout` and `NO_PROXY` are found by their whole names and by each part."""
    forms = dict.fromkeys(each.casefold() for each in (word.strip("_"), *_HUMP.split(word)))
    stemmer = Stemmer("english", 0)  # one must not be shared between threads
    return [stemmer.stemWord(form) for form in forms if form not in _EMPTY]
