"""spaCy's entity recognizer, and no other component, inside Presidio's NLP engine."""

import re
import threading
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import spacy
from presidio_analyzer.nlp_engine import NerModelConfiguration, SpacyNlpEngine

from langguard.detectors.pii.builtin import LANGUAGES
from langguard.detectors.pii.rules import HAN, LABELLED
from langguard.findings import Finding

_UNUSED = ["tagger", "morphologizer", "parser", "senter", "attribute_ruler", "lemmatizer"]
_LABELS = {
    **dict.fromkeys(["PERSON", "PER"], "PERSON"),
    **dict.fromkeys(["GPE", "LOC", "FAC"], "LOCATION"),
    "ORG": "ORGANIZATION",
    "NORP": "NRP",
}
ENTITIES = frozenset(_LABELS.values())
_HAN = re.compile(f"[{HAN}]")
_loading = threading.Lock()


class Model:
    def __init__(self, name: str) -> None:
        nlp = spacy.load(name, exclude=_UNUSED)
        self.language = nlp.lang or "en"
        labels = NerModelConfiguration(
            model_to_presidio_entity_mapping=_LABELS,
            labels_to_ignore=[label for label in nlp.pipe_labels["ner"] if label not in _LABELS],
        )
        # Handing over the pipeline skips `load`, which would download what is missing.
        engine: Any = SpacyNlpEngine(ner_model_configuration=labels)
        engine.nlp = {self.language: nlp}
        self._engine, self._nlp, self._lock = engine, nlp, threading.Lock()

    def find(self, text: str) -> list[Finding]:
        """A model labels another script at random, so only findings in its own count."""
        # Outside a memory zone, spaCy keeps every word it has ever seen.
        with self._lock, self._nlp.memory_zone():
            return [
                Finding(entity.start_char, entity.end_char, entity.label_, LABELLED)
                for entity in self._engine.process_text(text, self.language).entities
                if bool(_HAN.search(entity.text)) == (self.language in ("zh", "ja"))
            ]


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
        choices = sizes if name in LANGUAGES else [name]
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
