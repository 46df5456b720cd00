"""Names and places that nothing introduces.

A model reads only the sentences of prose that could hold one. Word lists then drop what it
mistakes for names, such as `Docker`, and add the plain names that it overlooks.
"""

from collections.abc import Iterator, Sequence

from langguard.detectors.pii import chinese_addresses
from langguard.detectors.pii.folding import Folded
from langguard.detectors.pii.ner import chinese, latin, models, places
from langguard.detectors.pii.ner.prose import sentences, without_code
from langguard.findings import Finding

ENTITIES = frozenset({"PERSON", "LOCATION", "ORGANIZATION", "NRP"})


def find(text: str, model_names: Sequence[str], entities: frozenset[str]) -> Iterator[Finding]:
    folded = Folded(text)
    prose, code = without_code(folded.text)
    found = [*places.find(prose), *chinese_addresses.find_without_cue(prose)]
    for model in models.load(model_names):
        editor = chinese.Editor() if model.language == "zh" else latin.Editor(model, prose, code)
        chosen = {at: shown for at, raw in sentences(prose) if (shown := editor.prepare(raw))}
        for (at, sentence), reading in zip(
            chosen.items(), model.read(chosen.values()), strict=True
        ):
            found += (
                Finding(at + start, at + end, entity, score)
                for start, end, entity, score in editor.review(sentence, reading)
            )
    return (folded.restore(each) for each in found if each.entity in entities)
