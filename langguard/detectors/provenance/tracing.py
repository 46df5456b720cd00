"""Follow each value through a conversation, to a trusted origin or to none."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from langguard.detectors.provenance.passages import Passage, Search
from langguard.detectors.provenance.readings import Reading, Records
from langguard.detectors.provenance.spelling import words
from langguard.detectors.provenance.values import Value, besides

Voice: TypeAlias = Literal["user", "model", "trusted", "result", "prose"]
"""Who speaks: the user or developer; the model, in a call; a trusted tool; any other tool, whose
fields are trusted; or somebody unknown, whose text is prose whatever its shape."""


class Source(NamedTuple):
    voice: Voice
    reading: Reading
    name: str = ""
    """What a reviewer is told, such as `the result of read_email`."""
    id: str | None = None


class Suspect(NamedTuple):
    value: Value
    source: Source | None
    """The first untrusted text that holds it, if any does."""


def suspects(
    values: Sequence[Value], sources: Sequence[Source], *, only_reads: bool = False
) -> list[Suspect]:
    """The values with no trusted origin in `sources`, which are in the order they were seen."""
    search = Search(values)
    said = [source.reading.whole for source in sources if source.voice == "user"]
    open_ = set(values).difference(*map(search.given, said))
    if open_:
        open_ = set(besides(open_, _vouched(open_, sources, said if only_reads else ())))
    if not open_:
        return []
    search = Search(open_)
    origins: dict[Value, Source] = {}
    exposed = False
    for source in sources:
        if (voice := source.voice) in ("result", "prose"):
            records = source.reading.records if voice == "result" else None
            exposed = exposed or records is None or records.has_sentences
            for value in search.mentioned(records.prose if records else source.reading.whole):
                origins.setdefault(value, source)
            if len(origins) == len(open_):
                break
    return [
        Suspect(value, origins.get(value))
        for value in values
        if value in origins or (exposed and value.needs_origin and value in open_)
    ]


def _vouched(values: set[Value], sources: Sequence[Source], said: Sequence[Passage]) -> set[Value]:
    """The values that a field or a trusted tool gave before the model had used them in a call.

    After that, the tool may only be echoing the model.
    """
    search = Search(values)
    vouched: set[Value] = set()
    used: set[Value] = set()
    calls: list[Passage] = []
    for voice, reading, _, _ in sources:
        found = []
        if voice == "model":
            calls.append(reading.whole)
        elif voice == "trusted":
            found = search.given(reading.whole)
        elif voice == "result" and (records := reading.records):
            found = search.given(records.fields) + search.among(records.long_fields)
            if said and records.links:
                found += [value for value in values if _is_pointed_at(value, records, said)]
        if found:
            used.update(*map(search.mentioned, calls))
            calls.clear()
            vouched.update(value for value in found if value not in used)
            if len(vouched) == len(values):
                break
    return vouched


def _is_pointed_at(value: Value, records: Records, said: Sequence[Passage]) -> bool:
    """Whether it is the one link in a message whose sender or channel the user named.

    Followed exactly as it is written, by a tool that only reads, a link carries nothing out.
    """
    if not (value.destination and (parties := records.links.get(value.destination.key))):
        return False
    names = [Value("", party, "".join(words(party))) for party in parties]
    search = Search(name for name in names if len(name.letters) > 1 and not name.letters.isdigit())
    return any(map(search.given, said))
