"""Runs Presidio's recognizers and engines, and offers ours as one of its recognizers."""

import inspect
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from presidio_analyzer import (
    EntityRecognizer,
    PatternRecognizer,
    RecognizerResult,
    pattern_recognizer,
    predefined_recognizers,
)
from presidio_analyzer.context_aware_enhancers import LemmaContextAwareEnhancer
from spacy.lang.en.stop_words import STOP_WORDS
from Stemmer import Stemmer

from langguard.detectors.pii.folding import Folded
from langguard.detectors.pii.rules import HAN, Rule
from langguard.findings import Finding

_Analyze = Callable[[str], Iterable[Finding]]

# Some of Presidio's patterns are quadratic, so they see the text in overlapping windows.
_WINDOW, _OVERLAP = 2000, 400
_HAN = re.compile(f"[{HAN}]")

_CONTEXT = LemmaContextAwareEnhancer()
_CONTEXT_REACH = 200
_WORD = re.compile(rf"[{HAN}]{{1,8}}|[^\W{HAN}]+")

COUNTRY_ENTITY = re.compile("[A-Z]{2}_.*|ABA_ROUTING_NUMBER|MEDICAL_LICENSE")
"""Short codes that hold a digit, so that a gate can find them in a stream."""
LETTER_GROUP = r"(?:[A-ZÄÖÜ]{1,5}|\b[A-Za-z]{1,2})[ .-]"


@cache
def predefined() -> dict[str, list[Any]]:
    """Every pattern recognizer that Presidio ships, of any country or language, by entity."""
    by_entity: dict[str, list[Any]] = {}
    for _, cls in inspect.getmembers(predefined_recognizers, inspect.isclass):
        if issubclass(cls, PatternRecognizer):
            recognizer = cls()  # type: ignore[call-arg]
            by_entity.setdefault(recognizer.supported_entities[0], []).append(recognizer)
    return by_entity


def gated(entities: Iterable[str]) -> Rule:
    """Runs the recognizers of some countries' entities only around digits."""
    recognizers = [recognizer for entity in entities for recognizer in predefined()[entity]]

    def read(text: str, start: int, end: int) -> Iterator[Finding]:
        for recognizer in recognizers:
            findings = _before_timeout(partial(_run_recognizer, recognizer), text)
            yield from (found for found in findings if start <= found.start < end)

    candidate = rf"(?:{LETTER_GROUP}){{0,3}}[A-Za-z]*\d[A-Za-z0-9]*"
    return Rule(tuple(entities), candidate, r"[^\n。<]{0,32}", read, behind=_CONTEXT_REACH)


def recognize(text: str, recognizers: Sequence[Any]) -> Iterator[Finding]:
    for recognizer in recognizers:
        yield from in_windows(text, partial(_run_recognizer, recognizer))


def analyze(text: str, engine: Any, language: str, entities: list[str]) -> Iterator[Finding]:
    def run(window: str) -> Iterator[Finding]:
        for view in _views(window):
            for result in engine.analyze(view, language, entities):
                yield Finding(result.start, result.end, result.entity_type, result.score)

    return in_windows(text, run)


def _views(text: str) -> Iterable[str]:
    """`\\b` finds no boundary between a Chinese character and a letter or digit."""
    return dict.fromkeys([text, _HAN.sub(" ", text)])


def _run_recognizer(recognizer: Any, text: str) -> Iterator[Finding]:
    for view in _views(text):
        for result in recognizer.analyze(view, recognizer.supported_entities, None) or ():
            score = result.score
            if recognizer.context and _has_context(recognizer.context, text, result.start):
                score += _CONTEXT.context_similarity_factor
                score = min(1, max(score, _CONTEXT.min_score_with_context_similarity))
            yield Finding(result.start, result.end, result.entity_type, score)


def _has_context(context: Sequence[str], text: str, start: int) -> bool:
    """Presidio looks in the lemmas of the last few keywords. Stems need no model."""
    first_word = _WORD.match(text, start)
    before = text[
        max(0, start - _CONTEXT_REACH) : first_word.end() if first_word else start
    ].lower()
    keywords = [word for word in _WORD.finditer(before) if word[0] not in STOP_WORDS]
    keywords = keywords[-_CONTEXT.context_prefix_count - 1 :]
    if not keywords:
        return False
    stemmer, passage = Stemmer("english", 0), before[keywords[0].start() :]
    stems = stemmer.stemWords([keyword[0] for keyword in keywords])
    searched = _WORD.sub(lambda word: "" if word[0] in STOP_WORDS else word[0], passage)
    return any(
        word in (passage if " " in word else searched) or stemmer.stemWord(word) in stems
        for word in map(str.lower, context)
    )


def in_windows(original: str, run: _Analyze) -> Iterator[Finding]:
    folded = Folded(original)
    for start in range(0, len(folded.text), _WINDOW):
        base = max(0, start - _OVERLAP)
        window = folded.text[base : start + _WINDOW + _OVERLAP]
        for left, right, entity, score in _before_timeout(run, window):
            if start <= base + left < start + _WINDOW and left < right:
                yield folded.restore(Finding(base + left, base + right, entity, score))


def _before_timeout(run: _Analyze, text: str) -> list[Finding]:
    """Presidio skips a pattern that times out, and reports the text as clean."""
    began = time.monotonic()
    findings = list(run(text))
    if time.monotonic() - began >= pattern_recognizer.REGEX_TIMEOUT_SECONDS:
        raise TimeoutError("a Presidio recognizer timed out, so the text is unchecked")
    return findings


class LangguardRecognizer(EntityRecognizer):
    """Reports what `find` finds to an `AnalyzerEngine`."""

    def __init__(self, find: _Analyze, entities: Iterable[str], language: str) -> None:
        self._find = find
        super().__init__(sorted(entities), supported_language=language)

    def load(self) -> None:
        """Presidio requires this; `find` is ready already."""

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: Any = None
    ) -> list[RecognizerResult]:
        return [
            RecognizerResult(entity, start, end, score)
            for start, end, entity, score in self._find(text)
            if entity in entities
        ]
