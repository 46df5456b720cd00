"""Check what a turn begins with, for guard nodes and the middleware alike."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    ToolCall,
    ToolMessage,
)
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from langguard.core import trace
from langguard.core.answering import refusal
from langguard.core.chain import Chain
from langguard.core.fields import with_text
from langguard.core.inputs import QUESTION_KEYS, Screening, is_system
from langguard.core.messages import text_of, turn_start, with_note
from langguard.core.run import Run
from langguard.core.steps import Steps
from langguard.core.verdict import Verdict
from langguard.graph.turn import Turn
from langguard.runnables.input_guard import InputGuard
from langguard.runnables.review import Review

_KEY = "state key "
"""Begins the id of a message that stands for one of the user's own state keys."""
_NOT_RUN = "Error: this call did not finish, because the user sent a new message."


def screen(
    turn: Turn, guard: InputGuard, chain: Chain | None = None, node: str | None = None
) -> Steps[dict[str, Any]]:
    """Check the new input. Blocked messages are taken out, and `node` refuses in their place."""
    turn.run.audit_to(guard.chain.sinks)
    turn.run.input_chain = guard.chain
    if interrupted := turn.abandoned:
        yield from Run.cancel(interrupted)
    # A parent graph keeps the messages that its subgraph removes.
    nested = "|" in turn.config["configurable"].get("checkpoint_ns", "")
    stale = _blocked_earlier(turn.messages) if nested else set()
    given = [message for message in turn.messages if message.id not in stale]
    given += _own_keys(turn, guard)
    verdict, checked = yield from _decide(turn, guard, chain or guard.chain, given)
    changed = [new for new, old in zip(checked, given, strict=True) if new is not old]
    keys = {key: text_of(message) for message in changed if (key := _key_of(message))}
    changed = [message for message in changed if not _key_of(message)]
    if verdict.ok:
        turn.run.cleared = {id(message): message for message in checked}
        fresh = {"status": None, "failures": [], "messages": [*changed, *_removals(stale)]}
        if interrupted and (closed := _with_calls_closed([m for m in checked if not _key_of(m)])):
            fresh["messages"] = [RemoveMessage(id=REMOVE_ALL_MESSAGES), *closed]
        return {**keys, **fresh, **turn.update("pass")}
    new = checked[turn_start(checked) :]
    stopped = {m.id for m in new if m.id and not is_system(m) and not _key_of(m)}
    message = yield from refusal(verdict, guard.fallback)
    if nested:
        note = message.response_metadata["langguard"]
        message = with_note(message, {**note, "removed": sorted(stopped)})
    update = yield from turn.refuse(verdict, message, node)
    # What stands for a message that could not be checked must not replace the stored one.
    return {**keys, **update, "messages": [*_removals(stopped), *update["messages"]]}


def _decide(
    turn: Turn, guard: InputGuard, chain: Chain, given: list[BaseMessage]
) -> Steps[tuple[Verdict, list[BaseMessage]]]:
    entry, run = turn.entry, turn.run
    if entry and not turn.kept:
        if entry.verdict.ok and entry.chain is guard.chain and run.originals:
            # A judge that stands before a redactor is to see what the user wrote.
            given = [run.originals.get(message.id, message) for message in given]
            run.start_over()
        else:
            acted = [check for check in entry.verdict.checks if check.outcome != "success"]
            yield from trace.announce_checks(turn.config, acted)
    if entry and not entry.verdict.ok:
        return entry.verdict, given
    names = ",".join(each.name for each in chain.guardrails)
    review = Review.of(turn.config, "input", names) if chain.judges else None
    if review and (decided := (yield from review.pending())):
        verdict, messages = review.outcome(*decided), decided[1]["messages"]
        run.add(verdict.checks[0])
        if verdict.ok and verdict.text != decided[1]["text"]:
            last = max(i for i, message in enumerate(messages) if message.type == "human")
            messages[last] = with_text(messages[last], verdict.text)
        yield from review.close()
        return verdict, messages
    screening = Screening(chain, run, turn.request.replace(history=(), source="user", attempt=0))
    messages = yield from screening.messages(given)
    screening.note_texts()
    if review and screening.verdict.outcome == "review":
        yield from review.ask(
            screening.verdict, {"text": screening.verdict.text}, messages=messages
        )
    return screening.verdict, messages


def _own_keys(turn: Turn, guard: InputGuard) -> list[BaseMessage]:
    """Input outside `messages`: the guard's `variables`, or with no new message, the usual keys."""
    asked = turn.messages and not isinstance(turn.messages[-1], AIMessage)
    keys = guard.variables or (() if asked else QUESTION_KEYS)
    texts = {key: text for key in keys if isinstance(text := turn.state.get(key), str)}
    return [HumanMessage(text, id=_KEY + key) for key, text in texts.items()]


def _with_calls_closed(messages: list[BaseMessage]) -> list[BaseMessage] | None:
    """Providers refuse a history in which the user spoke before a tool call was answered."""
    answered = {m.tool_call_id for m in messages if isinstance(m, ToolMessage)}
    result: list[BaseMessage] = []
    waiting: list[ToolCall] = []
    for message in messages:
        if not isinstance(message, ToolMessage):
            result += [ToolMessage(_NOT_RUN, tool_call_id=c["id"], status="error") for c in waiting]
            waiting = [c for c in getattr(message, "tool_calls", ()) if c["id"] not in answered]
        result.append(message)
    return result if len(result) > len(messages) else None


def _key_of(message: BaseMessage) -> str:
    return message.id.removeprefix(_KEY) if message.id and message.id.startswith(_KEY) else ""


def _blocked_earlier(messages: Sequence[BaseMessage]) -> set[str]:
    notes = (message.response_metadata.get("langguard", {}) for message in messages)
    removed = {each for note in notes for each in note.get("removed", ())}
    return {message.id for message in messages if message.id and message.id in removed}


def _removals(ids: set[str]) -> list[BaseMessage]:
    return [RemoveMessage(id=each) for each in sorted(ids)]


def require_question(turn: Turn, guard: InputGuard) -> None:
    """An input guard that finds nothing to check must not pass it."""
    if not turn.messages and not _own_keys(turn, guard):
        raise ValueError(
            'the input guard found no question: pass {"messages": [...]}, or name the state key '
            "that holds it with InputGuard(..., variables=[...])"
        )
