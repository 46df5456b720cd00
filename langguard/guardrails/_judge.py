"""Ask a chat model for a verdict on text that may be hostile."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable

from langguard.core.support.models import uncached
from langguard.core.support.steps import Call, Steps
from langguard.detectors.json.errors import Rejected
from langguard.detectors.json.extract import after_reasoning, candidates

_STOP_FIELDS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_STOPPED_EARLY = re.compile(
    "length|max_tokens|incomplete|content_filter|context_window|safety|recitation|refusal", re.I
)
_ANGLE = re.compile("[<＜﹤]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_HEADING = re.compile(r"\A\W*(?:label|category|answer|verdict)\W*:", re.IGNORECASE)
_END_OF_VERDICT = re.compile(r"[\n(（。，]|[.,:]\s|\s[-–—]\s")
_NOT_A_WORD = re.compile(r"[\W_]+")
_DENIALS = frozenset({"no", "false", "否", "不是"})
_NAMED = re.compile(r"^[\s*-]*+([^:：=\n]++)[:：=](.*)", re.MULTILINE)


class UnreadableVerdict(ValueError):
    """A judge refused, was cut off, or did not answer as asked. Its words are never quoted."""


def require_model(model: object) -> None:
    if not isinstance(model, Runnable):
        raise TypeError(f"model must be a LangChain chat model, not {type(model).__name__}")


def require_distinct(names: Collection[str]) -> None:
    """Verdicts are read without case and punctuation, which would make one of "C++" and "C#"."""
    if len({_words(name) for name in names} - {""}) < len(names):
        raise ValueError(f"names must differ in their letters or digits: {list(names)}")


def quote(tag: str, text: str) -> str:
    """Put `text` between tags. It can close none, nor spell a chat template's special token."""
    return f"<{tag}>{_ANGLE.sub('&lt;', encodable(text))}</{tag}>"


def encodable(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def ask(
    model: Runnable[Any, Any], rules: str, case: str, examples: Iterable[tuple[str, str]] = ()
) -> Steps[str]:
    """One model call: `reply = yield from ask(model, rules, quote("message", text))`.

    Args:
        model: The judge.
        rules: The system prompt.
        case: What is judged, with all untrusted text passed through `quote`.
        examples: Pairs of a case and its verdict, sent as earlier turns. Small models need some.
    """
    messages: list[BaseMessage] = [SystemMessage(rules)]
    for example, verdict in examples:
        messages += HumanMessage(example), AIMessage(verdict)
    return (yield from reply_to(model, [*messages, HumanMessage(case)]))


def reply_to(model: Runnable[Any, Any], messages: list[BaseMessage]) -> Steps[str]:
    """A judge's whole reply, without its reasoning."""
    reply = yield Call.method(uncached(model), "invoke", messages)
    if isinstance(reply, BaseMessage):
        if reply.additional_kwargs.get("refusal") or stopped_early(reply):
            raise UnreadableVerdict("the judge refused, or was cut off")
        reply = reply.text
    if not isinstance(reply, str):
        raise UnreadableVerdict(f"the judge answered with a {type(reply).__name__}, not with text")
    try:
        return after_reasoning(reply).strip()
    except Rejected:
        raise UnreadableVerdict("the judge never finished reasoning") from None


def stopped_early(message: BaseMessage) -> bool:
    """Whether the provider says that this answer is not all there."""
    metadata = message.response_metadata
    if reason := metadata.get("normalized_finish_reason"):
        return reason not in ("stop", "tool_call")
    if (metadata.get("prompt_feedback") or {}).get("block_reason"):
        return True
    return any(_STOPPED_EARLY.search(str(metadata[f])) for f in _STOP_FIELDS if f in metadata)


def read_choice(reply: str, choices: Collection[str]) -> str:
    """The choice that `reply` opens with, whatever its case and punctuation.

    A choice in mid-sentence does not count: "this is not on topic" holds the words "on topic".
    """
    spelled = {_words(choice): choice for choice in choices}
    if (fields := _as_object(reply)) is not None:
        named = {_words(value) for value in fields.values() if isinstance(value, str)}
        if len(named := named & spelled.keys()) == 1:
            return spelled[named.pop()]
    elif (verdict := _words(reply)) in spelled:
        return spelled[verdict]
    else:
        opening, *rest = _END_OF_VERDICT.split(_HEADING.sub("", reply).strip())
        verdict = _words(opening)
        explanation = [_words(part) for part in rest]
        retracted = _DENIALS.intersection(explanation) - {verdict} or any(
            other in part for other in spelled.keys() - {verdict} for part in explanation
        )
        if verdict in spelled and not retracted:
            return spelled[verdict]
    raise UnreadableVerdict(f"the judge answered with none of: {', '.join(choices)}")


def read_fields(reply: str, names: Sequence[str]) -> dict[str, Any]:
    """An answer for each of `names`, from a JSON object or from lines of `name: answer`."""
    fields = _as_object(reply)
    pairs = _NAMED.findall(reply) if fields is None else fields.items()
    spelled = {_words(name): name for name in names}
    answers = [(spelled[_words(name)], value) for name, value in pairs if _words(name) in spelled]
    if sorted(name for name, _ in answers) != sorted(names):
        raise UnreadableVerdict(
            f"the judge did not give one answer for each of: {', '.join(names)}"
        )
    return dict(answers)


def _as_object(reply: str) -> dict[str, Any] | None:
    # An object in mid-sentence may be one that the judge quotes from the checked text.
    if not re.search(r"^ *+(?:```\w*+\s*+)?\{", reply, re.MULTILINE):
        return None
    try:
        (found,) = candidates(reply)
    except (Rejected, ValueError):
        return None
    return found.value if isinstance(found.value, dict) else None


def _words(text: str) -> str:
    return _NOT_A_WORD.sub("", text).casefold()
