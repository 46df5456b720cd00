"""Real values go to tools, but not to strangers."""

from collections.abc import Sequence

from langchain_core.messages import ToolCall

from langguard.core.edges.disclosure import Disclosure, calls_by_id
from langguard.core.edges.ledger import Value
from langguard.core.edges.readers import Edges
from langguard.core.request import Request
from langguard.core.verdict import Failure
from langguard.detectors.provenance import values
from langguard.detectors.provenance.passages import Passage, Search
from langguard.detectors.provenance.roles import role_of
from langguard.detectors.provenance.spelling import plain, words
from langguard.detectors.provenance.tracing import Source, Voice, suspects
from langguard.guardrails._sources import safe_name, sources_of

_NAME = "disclosure"
_LONGEST_TARGET = 2_000
"""A longer argument is a document or a program, and not where a call goes."""


def objection(
    call: ToolCall, request: Request, edges: Edges, rules: Sequence[Disclosure], *, reviewed: bool
) -> Failure | None:
    """Why `call` may not have the hidden values in its arguments, if it may not.

    Args:
        reviewed: Whether a person has approved the call, and so where it goes.
    """
    name = call["name"]
    if any(each.denies_values(name) for each in rules):
        if not edges.values_in(call["args"], detects=True):
            return None
        return Failure(_NAME, "this tool may not be given personal data or secrets")
    if reviewed or call["id"] is None or not edges.ledger:  # with no id, the program made the call
        return None
    carried = edges.values_in(call["args"])
    if not carried or not (targets := _destinations(call, carried)):
        return None
    sources = _sources(request, rules)
    if stranger := _only_in_prose(targets, carried, sources):
        where = safe_name(stranger.argument, "an argument")
        return Failure(
            _NAME,
            f"{where} came only from a stranger's text, and the call would send personal data "
            "there. Ask the user to confirm it by writing it themselves",
        )
    if not any(each.reveals_by_name(name) for each in rules):
        for credential in (each for each in carried if each.is_credential):
            if unknown := _unvouched(targets, credential, sources):
                where = safe_name(unknown.argument, "an argument")
                return Failure(
                    _NAME,
                    f"the user did not give {where}, and the call would send a credential there. "
                    "Ask the user to confirm it by writing it themselves",
                )
    return None


def _destinations(call: ToolCall, carried: list[Value]) -> list[values.Value]:
    """Where the call goes. An address in a message's body is only mentioned."""
    arguments = {
        name: given
        for name, given in call["args"].items()
        if role_of(name) not in ("content", "title")
        if role_of(name) in ("command", "site") or len(str(given)) <= _LONGEST_TARGET
    }
    phones = {_letters(each.text) for each in carried if each.entity == "PHONE_NUMBER"}
    return [
        each
        for each in values.acted_on(arguments)
        if each.destination and each.destination.kind != "placeholder"
        if each.destination.kind != "number" or each.letters in phones or _is_recipient(each)
    ]


def _is_recipient(number: values.Value) -> bool:
    """Most long numbers are the ids of orders and items, where nothing can be sent."""
    named = set(words(number.argument.replace("_", " ")))
    return number.written.startswith("+") or bool(named & {"to", "recipient", "phone", "mobile"})


def _sources(request: Request, rules: Sequence[Disclosure]) -> list[Source]:
    def voice_of(tool: str) -> Voice:
        return "prose" if tool.lower().endswith(("agent", "_async_task")) else "result"

    sources = sources_of(request, voice_of)
    if not all(each.trusts_some for each in rules):
        return sources
    calls = calls_by_id([*request.callers, *request.history])
    trusted = {key for key, call in calls.items() if all(each.trusts(call) for each in rules)}
    return [each._replace(voice="trusted") if each.id in trusted else each for each in sources]


def _only_in_prose(
    targets: list[values.Value], carried: list[Value], sources: list[Source]
) -> values.Value | None:
    origins = dict(suspects(targets, sources))
    for target in targets:
        if (source := origins.get(target) or _stranger_who_named_site(target, sources)) is None:
            continue
        others = (each for each in carried if _letters(each.text) not in target.letters)
        # A value in a link's query is part of the link, and yet it is being sent.
        smuggled = carried if target.destination and target.destination.kind == "url" else others
        if any(not _mentions(source, each) for each in smuggled):
            return target
    return None


def _stranger_who_named_site(target: values.Value, sources: list[Source]) -> Source | None:
    """A link that the model has added to is still the link of whoever first named its site."""
    if any(_names_site(s.reading.whole, target) for s in sources if s.voice in ("user", "trusted")):
        return None
    for source in sources:
        if source.voice != "model" and _names_site(source.reading.whole, target):
            records = source.reading.records if source.voice == "result" else None
            return None if records and _names_site(records.fields, target) else source
    return None


def _unvouched(
    targets: list[values.Value], credential: Value, sources: list[Source]
) -> values.Value | None:
    trusted = [each for each in sources if each.voice in ("user", "trusted")]
    first = next((s for s in sources if s.voice != "model" and _mentions(s, credential)), None)
    if first is not None:
        trusted += [each for each in sources if each is first or (each.id and each.id == first.id)]
    for target in targets:
        if target.letters == _letters(credential.text):
            continue
        if not any(_vouches(source, target) for source in trusted):
            return target
    return None


def _vouches(source: Source, target: values.Value) -> bool:
    """Whoever names a site has named its pages too."""
    passage = source.reading.whole
    return bool(Search([target]).given(passage)) or _names_site(passage, target)


def _names_site(passage: Passage, target: values.Value) -> bool:
    if target.destination is None or target.destination.kind != "url":
        return False
    host = _host(target.destination.key)
    return any(_host(key) == host for key in passage.keys if "@" not in _host(key))


def _host(key: str) -> str:
    return key.partition("/")[0].partition("?")[0]


def _mentions(source: Source, value: Value) -> bool:
    return _letters(value.text) in source.reading.whole.spelling[0]


def _letters(text: str) -> str:
    return "".join(words(plain(text)))
