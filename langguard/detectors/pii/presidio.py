"""Presidio's other recognizers, and a user's own recognizers or engine, run on whole texts."""

import inspect
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from presidio_analyzer import PatternRecognizer, pattern_recognizer, predefined_recognizers
from presidio_analyzer.context_aware_enhancers import LemmaContextAwareEnhancer

from langguard.detectors.pii.folding import Folded
from langguard.detectors.pii.rules import BEFORE, HAN
from langguard.findings import Finding

_Analyze = Callable[[str], Iterator[Finding]]

# Some of Presidio's patterns are quadratic, so they see the text in overlapping windows.
_WINDOW, _OVERLAP = 2000, 400
_HAN = re.compile(f"[{HAN}]")
_CONTEXT = LemmaContextAwareEnhancer()


@cache
def predefined() -> dict[str, list[Any]]:
    """Every pattern recognizer that Presidio ships, of any country or language, by entity."""
    by_entity: dict[str, list[Any]] = {}
    for _, cls in inspect.getmembers(predefined_recognizers, inspect.isclass):
        if issubclass(cls, PatternRecognizer):
            recognizer = cls()  # type: ignore[call-arg]
            by_entity.setdefault(recognizer.supported_entities[0], []).append(recognizer)
    return by_entity


def recognize(text: str, recognizers: Sequence[Any]) -> Iterator[Finding]:
    for recognizer in recognizers:
        yield from _in_windows(text, partial(_run_recognizer, recognizer))


def analyze(text: str, engine: Any, language: str, entities: list[str]) -> Iterator[Finding]:
    def run(window: str) -> Iterator[Finding]:
        for result in engine.analyze(window, language, entities):
            yield Finding(result.start, result.end, result.entity_type, result.score)

    return _in_windows(text, run)


def _run_recognizer(recognizer: Any, text: str) -> Iterator[Finding]:
    """Context words count as they do in Presidio, but without a model to find their lemmas."""
    for result in recognizer.analyze(text, recognizer.supported_entities, None) or ():
        score, before = result.score, text[max(0, result.start - BEFORE) : result.start].lower()
        if any(word.lower() in before for word in recognizer.context or ()):
            score += _CONTEXT.context_similarity_factor
            score = min(1, max(score, _CONTEXT.min_score_with_context_similarity))
        yield Finding(result.start, result.end, result.entity_type, score)


def _in_windows(original: str, run: _Analyze) -> Iterator[Finding]:
    folded = Folded(original)
    for start in range(0, len(folded.text), _WINDOW):
        base = max(0, start - _OVERLAP)
        window = folded.text[base : start + _WINDOW + _OVERLAP]
        # `\b` finds no boundary between a Chinese character and a letter or digit.
        for view in dict.fromkeys([window, _HAN.sub(" ", window)]):
            for left, right, entity, score in _before_timeout(run, view):
                if start <= base + left < start + _WINDOW and left < right:
                    yield folded.restore(Finding(base + left, base + right, entity, score))


def _before_timeout(run: _Analyze, text: str) -> list[Finding]:
    """Presidio skips a pattern that times out, and reports the text as clean."""
    began = time.monotonic()
    findings = list(run(text))
    if time.monotonic() - began >= pattern_recognizer.REGEX_TIMEOUT_SECONDS:
        raise TimeoutError("a Presidio recognizer timed out, so the text is unchecked")
    return findings
