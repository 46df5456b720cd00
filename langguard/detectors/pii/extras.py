"""Everything beyond the built-in rules. It all needs Presidio, and the whole text at once."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any

from langguard.detectors.automata import encode
from langguard.detectors.pii import builtin
from langguard.findings import Finding

_PLACEHOLDER = re.compile(r"<[A-Z][A-Z0-9_]*(?:_[0-9a-f]+)?>")


class Extras:
    """Decides who finds each entity, and refuses an entity that nobody does."""

    def __init__(
        self,
        entities: Sequence[str] | None,
        models: Sequence[str],
        recognizers: Sequence[Any],
        analyzer: Any,
        language: str,
    ) -> None:
        from presidio_analyzer import AnalyzerEngine, EntityRecognizer

        from langguard.detectors.pii import ner, presidio

        if not all(isinstance(recognizer, EntityRecognizer) for recognizer in recognizers):
            raise TypeError("recognizers takes instances of Presidio's EntityRecognizer")
        if analyzer and not isinstance(analyzer, AnalyzerEngine):
            raise TypeError("analyzer takes an instance of Presidio's AnalyzerEngine")
        if analyzer and language not in analyzer.supported_languages:
            raise ValueError(f"language must be one of {analyzer.supported_languages}")
        self._wanted = builtin.ENTITIES if entities is None else frozenset(entities)
        if models and self._wanted.isdisjoint(ner.ENTITIES):
            self._wanted |= {"PERSON", "LOCATION"}
        self._models, self._analyzer, self._language = models, analyzer, language
        offered = set(analyzer.get_supported_entities(language)) if analyzer else set()
        self._analyzed = sorted(offered if entities is None else offered & self._wanted)
        self._recognizers = list(recognizers)

        covered = builtin.ENTITIES.union(offered, *(r.supported_entities for r in recognizers))
        for entity in sorted(self._wanted - covered):
            if entity in presidio.predefined():
                self._recognizers += presidio.predefined()[entity]
            elif entity not in ner.ENTITIES:
                known = sorted({*covered, *ner.ENTITIES, *presidio.predefined()})
                close = get_close_matches(entity.upper(), known, cutoff=0.5) or known
                raise ValueError(f"unknown entity {entity!r}; did you mean {', '.join(close)}?")
            elif not models:
                raise ValueError(f"only a model finds {entity}: pass names=True")
        self.entities = self._wanted.union(
            self._analyzed, *(recognizer.supported_entities for recognizer in recognizers)
        )
        ner.models.load(models)

    def find(self, text: str) -> Iterator[Finding]:
        from langguard.detectors.pii import ner, presidio

        text = encode(text).decode()
        text = _PLACEHOLDER.sub(lambda placeholder: "*" * len(placeholder[0]), text)
        findings = list(presidio.recognize(text, self._recognizers))
        if self._analyzed:
            findings += presidio.analyze(text, self._analyzer, self._language, self._analyzed)
        if self._models:
            findings += ner.find(text, self._models, self._wanted)
        return (found for found in findings if "****" not in text[found.start : found.end])
