"""Decides which sentences an English model reads, and corrects what it reports."""

import re
from collections.abc import Iterator

from langguard.detectors.pii.lexicon import (
    AMBIGUOUS_NAMES,
    FUNCTION_WORDS,
    GIVEN_NAMES,
    PRODUCT_NAMES,
    THING_WORDS,
)
from langguard.detectors.pii.names import is_thing, words_at
from langguard.detectors.pii.ner.models import Model, Reading
from langguard.detectors.pii.rules import CAPITAL, HAN, LABELLED, LETTER, SHAPED
from langguard.findings import Finding

_HAN = re.compile(f"[{HAN}]")
_WORD = re.compile(f"[{LETTER}]+")
_WHOLE_WORD = re.compile(rf"(?<![\w'’./@-])[{LETTER}]{{3,}}+(?![\w@/]|\.\w|['’]t)")
_CAPITALISED = re.compile(rf"(?<![{LETTER}\d_./@-])[{CAPITAL}]")
_TITLED = re.compile(r"(?:Mr|Mrs|Ms|Mx|Dr|Prof)\.? ")
_CORE = re.compile(rf"[{LETTER}](?:.*[{LETTER}])?", re.DOTALL)
_IDENTIFIER = re.compile(r"[\d_=(){}\[\]/\\<>@+&]|[a-z]{3}[A-Z]|\.[a-z]{2}")
_INFLECTION = re.compile("(?:ies|ied|s|es|ed|ing|ly|er|ers|able)$")
_SURNAME_LIKE = re.compile("(?:[oe]va?|sk[iay]|s[oe]n|ez|[iy]ch|escu|oğlu|dze|yan|poulos)$|[À-ž]")
_HOME = re.compile(
    r"\b(?:(?:live[sd]?|living|born|based|raised|grew up|resides?) in|originally from"
    r"|(?:moved|flew|flying|drove|returned|relocated|travell?(?:ed|ing)) (?:here )?(?:from|to)"
    r"|(?:city|town|village)(?: of)?|(?:[Cc]ity|[Tt]own|[Cc]ounty|[Bb]irthplace):)"
    rf" ([{CAPITAL}][{LETTER}-]++(?: [{CAPITAL}][{LETTER}-]++){{0,2}})"
)
_SOMEWHERE = re.compile(rf"\b(?:in|near) ([{CAPITAL}][{LETTER}]{{4,}}+)(?![\w'’-]|\.\w)")
_EVERYDAY = FUNCTION_WORDS | THING_WORDS | PRODUCT_NAMES


class Editor:
    """For one text."""

    def __init__(self, model: Model, prose: str, code: str) -> None:
        self._dictionary = model.dictionary
        self._technical = bool(code)
        # A word that the text also writes in lower case, or in its code, is seldom a name.
        self._terms = {*_WORD.findall(code.lower()), *_WORD.findall(prose)}
        self._uncased = prose.islower()

    def prepare(self, sentence: str) -> str | None:
        """The sentence as the model should see it, if it could hold a name."""
        words = _WORD.findall(sentence)
        if len(_HAN.findall(sentence)) > 3 * len(words):
            # The Latin words in a Chinese sentence are mostly terms.
            return None if GIVEN_NAMES.isdisjoint(map(str.lower, words)) else sentence
        if self._uncased or not GIVEN_NAMES.isdisjoint(words):
            return _WHOLE_WORD.sub(self._recase, sentence)
        proper = any(
            word[0].isupper() and len(word) > 1 and not self._is_term(word) for word in words
        )
        return sentence if proper else None

    def review(self, sentence: str, reading: Reading) -> Iterator[Finding]:
        for start, end, entity, _ in reading.entities:
            core = _CORE.search(sentence, start, end - 2 * sentence.endswith(("'s", "’s"), 0, end))
            if not core or _IDENTIFIER.search(core[0]) or _HAN.search(core[0]):
                continue
            words = _WORD.findall(core[0])
            if entity in ("ORGANIZATION", "NRP"):
                yield Finding(*core.span(), entity, LABELLED)
                # Small models call most names that they have not seen organisations.
                if not self._technical and all(map(self._is_unfamiliar, words)) and core[0][1:]:
                    yield Finding(*core.span(), "PERSON", SHAPED)
            elif self._is_plausible(words, entity):
                yield Finding(*core.span(), entity, LABELLED)
        yield from self._overlooked(sentence)
        for place in _HOME.finditer(sentence):
            if not any(map(self._is_term, place[1].split())):
                yield Finding(*place.span(1), "LOCATION", SHAPED)
        for place in () if self._technical else _SOMEWHERE.finditer(sentence):
            # Forms and address books write towns in capitals.
            if self._is_unfamiliar(place[1].title() if place[1].isupper() else place[1]):
                yield Finding(*place.span(1), "LOCATION", SHAPED)

    def _overlooked(self, sentence: str) -> Iterator[Finding]:
        # A colon would make a speaker's name look like a label.
        sentence = sentence.replace(":", ";")
        for capital in _CAPITALISED.finditer(sentence):
            matches = words_at(sentence, capital.start())
            words = [word[0] for word in matches if word[0][0].isupper()]
            if words and (_TITLED.match(sentence, capital.start()) or self._is_name(words)):
                yield Finding(matches[0].start(), matches[-1].end(), "PERSON", SHAPED)

    def _is_name(self, words: list[str]) -> bool:
        lower = [word.lower() for word in words]
        if lower[0] in GIVEN_NAMES and words[0].istitle():
            return not is_thing(lower) and (len(words) > 1 or not self._is_term(words[0]))
        if self._technical or is_thing(lower) or sum(len(word) > 2 for word in words) == 0:
            return False
        unfamiliar = [self._is_unfamiliar(word) for word in words if len(word) > 1]
        if len(unfamiliar) > 1 and all(unfamiliar):
            return True
        return unfamiliar[-1] and unfamiliar[0] and bool(_SURNAME_LIKE.search(lower[-1]))

    def _is_plausible(self, words: list[str], entity: str) -> bool:
        lower = [word.lower() for word in words]
        if len(words) > 1 and lower[0] in GIVEN_NAMES:
            return True
        if all(map(self._is_term, words)) or max(map(len, words)) < 3 or words[-1].islower():
            return False
        if entity == "LOCATION":
            acronym = len(words) == 1 and words[0].isupper() and len(words[0]) <= 5
            return PRODUCT_NAMES.isdisjoint(lower) and not acronym
        if is_thing(lower) or any(word.isupper() and 1 < len(word) < 5 for word in words[:1]):
            return False
        return not (self._technical and all(map(self._is_ordinary, lower)))

    def _recase(self, word: re.Match[str]) -> str:
        """Models lean on capitals, and people leave them out."""
        name = word[0] in GIVEN_NAMES and word[0] not in AMBIGUOUS_NAMES
        if name or (self._uncased and not self._technical and not self._is_ordinary(word[0])):
            return word[0][0].upper()[0] + word[0][1:]
        return word[0]

    def _is_ordinary(self, word: str) -> bool:
        """Takes a word in lower case."""
        if word in _EVERYDAY or word in self._dictionary:
            return word not in GIVEN_NAMES or word in AMBIGUOUS_NAMES
        stem = _INFLECTION.sub("", word)
        return len(stem) > 3 - word.endswith(("ing", "ed")) and not self._dictionary.isdisjoint(
            (stem, stem + "e", stem + "y", stem[:-1])
        )

    def _is_term(self, word: str) -> bool:
        lower = word.lower()
        if lower in GIVEN_NAMES and lower not in AMBIGUOUS_NAMES:
            return self._technical and (lower in _EVERYDAY or lower in self._terms)
        return lower in _EVERYDAY or (lower in self._terms and not self._uncased)

    def _is_unfamiliar(self, word: str) -> bool:
        return word.istitle() and not (self._is_term(word) or self._is_ordinary(word.lower()))
