"""spaCy's entity recognizer, and no other component, inside Presidio's NLP engine."""

import threading
from collections.abc import Collection, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import spacy
from presidio_analyzer.nlp_engine import NerModelConfiguration, SpacyNlpEngine
from spacy.language import Language

from langguard.findings import Finding

_LANGUAGES = ("en", "zh")
_UNUSED = ["tagger", "morphologizer", "parser", "senter", "attribute_ruler"]
_LABELS = {
    **dict.fromkeys(["PERSON", "PER"], "PERSON"),
    **dict.fromkeys(["GPE", "LOC", "FAC"], "LOCATION"),
    "ORG": "ORGANIZATION",
    "NORP": "NRP",
}
_loading = threading.Lock()


class Reading(NamedTuple):
    entities: list[Finding]
    word_starts: list[int]


class Model:
    def __init__(self, name: str) -> None:
        nlp = spacy.load(name, exclude=_UNUSED)
        self.language = nlp.lang or "en"
        self.dictionary = _dictionary(nlp)
        for component in list(nlp.component_names):
            listeners = getattr(nlp.get_pipe(component), "listening_components", ())
            if component in ("tok2vec", "lemmatizer") and "ner" not in listeners:
                nlp.remove_pipe(component)
        labels = NerModelConfiguration(
            model_to_presidio_entity_mapping=_LABELS,
            labels_to_ignore=[label for label in nlp.pipe_labels["ner"] if label not in _LABELS],
        )
        # Handing over the pipeline skips `load`, which would download what is missing.
        engine: Any = SpacyNlpEngine(ner_model_configuration=labels)
        engine.nlp = {self.language: nlp}
        self._engine, self._nlp, self._lock = engine, nlp, threading.Lock()

    def read(self, sentences: Collection[str]) -> list[Reading]:
        if not sentences:
            return []
        # Outside a memory zone, spaCy keeps every word it has ever seen.
        with self._lock, self._nlp.memory_zone():
            batch = self._engine.process_batch(list(sentences), self.language, batch_size=64)
            return [
                Reading(
                    [Finding(e.start_char, e.end_char, e.label_) for e in artifacts.entities],
                    artifacts.tokens_indices,
                )
                for _, artifacts in batch
            ]


def _dictionary(nlp: Language) -> frozenset[str]:
    """The ordinary words that the English lemmatizer knows."""
    if "lemmatizer" not in nlp.component_names:
        return frozenset()
    lookups = getattr(nlp.get_pipe("lemmatizer"), "lookups", None)
    if lookups is None:
        return frozenset()
    tables = (lookups.get_table(name, {}) for name in ("lemma_index", "lemma_exc"))
    return frozenset(word for table in tables for words in table.values() for word in words)


def load(names: Sequence[str]) -> list[Model]:
    """Takes languages, spaCy packages or folders. Each is loaded once per process."""
    with _loading:
        return [_load(installed) for installed in locate(tuple(names))]


_load = cache(Model)


@cache
def locate(names: tuple[str, ...]) -> list[str]:
    """A language stands for its largest installed model."""
    located, commands = [], []
    for name in names:
        sizes = [f"{name}_core_web_{size}" for size in ("lg", "md", "sm")]
        choices = sizes if name in _LANGUAGES else [name]
        if installed := [c for c in choices if spacy.util.is_package(c) or Path(c).is_dir()]:
            located.append(installed[0])
        else:
            commands.append(f"python -m spacy download {choices[-1]}")
        if choices[-1].startswith("zh_") and find_spec("spacy_pkuseg") is None:
            commands.append("pip install spacy-pkuseg")
    if commands:
        raise ImportError(
            f"PII(names=...) needs a model that is not installed. Run: {' && '.join(commands)}"
            ' (for one language only, pass names=["en"] or names=["zh"])'
        )
    return located
