"""Everything that `PII` takes from Presidio on request: entities, recognizers, engines, models."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any

from presidio_analyzer import AnalyzerEngine, EntityRecognizer

from langguard.detectors.automata import encode
from langguard.detectors.pii import builtin, presidio, spacy_models
from langguard.findings import Finding

_PLACEHOLDER = re.compile(r"<[A-Z][A-Z0-9_]*(?:_[0-9a-f]+)?>")


class Extras:
    """Decides who finds each entity, and refuses an entity that nobody does.

    Args:
        wanted: The entities to find, besides those of `recognizers`.
        narrowed: The user chose them, so `analyzer` adds none of its own.
        models: Languages, spaCy packages or folders.
    """

    def __init__(
        self,
        wanted: frozenset[str],
        narrowed: bool,
        models: Sequence[str],
        recognizers: Sequence[Any],
        analyzer: Any,
        language: str,
    ) -> None:
        if not all(isinstance(recognizer, EntityRecognizer) for recognizer in recognizers):
            raise TypeError("recognizers takes instances of Presidio's EntityRecognizer")
        if analyzer and not isinstance(analyzer, AnalyzerEngine):
            raise TypeError("analyzer takes an instance of Presidio's AnalyzerEngine")
        if analyzer and language not in analyzer.supported_languages:
            raise ValueError(f"language must be one of {analyzer.supported_languages}")
        self._analyzer, self._language, self._recognizers = analyzer, language, list(recognizers)
        offered = set(analyzer.get_supported_entities(language)) if analyzer else set()
        self._analyzed = sorted(offered & wanted if narrowed else offered)
        recognized = {entity for each in recognizers for entity in each.supported_entities}
        self.entities = wanted.union(self._analyzed, recognized)

        others, predefined = wanted - builtin.ENTITIES - offered - recognized, presidio.predefined()
        self.gated = frozenset(
            filter(presidio.COUNTRY_ENTITY.fullmatch, others & predefined.keys())
        )
        """Entities that the scanner finds, in streams too."""
        for entity in sorted(others - self.gated):
            if entity in predefined:
                self._recognizers += predefined[entity]
            elif entity not in spacy_models.ENTITIES:
                known = {*builtin.ENTITIES, *self.entities - others, *spacy_models.ENTITIES}
                names = sorted(known.union(predefined))
                close = get_close_matches(entity.upper(), names, cutoff=0.5) or names
                raise ValueError(f"unknown entity {entity!r}; did you mean {', '.join(close)}?")
            elif not models:
                raise ValueError(f"only a spaCy model finds {entity}: pass names=True")

        # The tagger reads both languages, so a language's model is needed only for the rest.
        rest = others & spacy_models.ENTITIES
        self._models = [name for name in models if rest or name not in builtin.LANGUAGES]
        self._modelled = rest if set(models) <= set(builtin.LANGUAGES) else wanted
        spacy_models.load(self._models)
        self.need_whole_text = bool(self._recognizers or self._analyzed or self._models)

    def find(self, text: str) -> Iterator[Finding]:
        text = encode(text).decode()
        text = _PLACEHOLDER.sub(lambda placeholder: "*" * len(placeholder[0]), text)
        findings = list(presidio.recognize(text, self._recognizers))
        if self._analyzed:
            findings += presidio.analyze(text, self._analyzer, self._language, self._analyzed)
        for model in spacy_models.load(self._models):
            named = presidio.in_windows(text, model.find)
            findings += (found for found in named if found.entity in self._modelled)
        return (found for found in findings if "****" not in text[found.start : found.end])
