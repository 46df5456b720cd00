"""One turn of a conversation, as guard nodes and the middleware both see it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig

from langguard.core.answering import Answering, accepted
from langguard.core.chain import Chain
from langguard.core.inputs import Screening, documents_in
from langguard.core.inspection import check
from langguard.core.messages import text_of
from langguard.core.request import Request
from langguard.core.rewrites import rewritten
from langguard.core.run import Run
from langguard.core.steps import Steps
from langguard.core.verdict import Failure, Verdict
from langguard.graph.replay import replay
from langguard.graph.state import Route, StateFailure, values_of
from langguard.runnables.review import Review

T = TypeVar("T")

ENTRY_KEY = "__langguard_entry"
_PASSED = Verdict("pass", "")


@dataclass(repr=False)
class Entry:
    """What `guard_graph` learnt before the graph started."""

    chain: Chain
    verdict: Verdict
    restores: bool
    """Whether it puts the vault's values back on the way out, so that state need not hold them."""


class Turn:
    def __init__(
        self, state: Any, config: RunnableConfig, *, begins: bool = False, anew: bool = False
    ) -> None:
        self.state, self.config = values_of(state), config
        self.messages: list[BaseMessage] = list(self.state.get("messages") or ())
        entry = config["configurable"].get(ENTRY_KEY)
        self.entry = entry if isinstance(entry, Entry) else None
        self._question = next((m.id for m in reversed(self.messages) if m.type == "human"), None)
        kept = self.state.get("guard") or {}
        is_open = bool(kept) and kept["record"]["outcome"] is None
        superseded = is_open and (begins or anew) and kept["question"] != self._question
        goes_on = is_open and not (superseded or anew)
        self.abandoned: str | None = kept["record"]["request_id"] if superseded else None
        """The request that was still open when this one began."""
        self.kept: Mapping[str, Any] = kept if goes_on else {}
        self.run = Run.resume(self.kept.get("record"), config)

    @property
    def request(self) -> Request:
        documents = documents_in({"documents": self.state.get("documents") or []})
        return Request(
            "", None, self.messages, documents, self.state, "model", self.run.retries, self.config
        )

    def update(self, route: Route, **notes: Any) -> dict[str, Any]:
        guard = {"route": route, "question": self._question, "record": self.run.suspend(), **notes}
        return {"guard": guard, "retries": self.run.retries}

    def progress(self, event: str, **details: Any) -> None:
        """Tell a UI that reads the `custom` stream what is going on. It holds no content."""
        self.write({"langguard": event, "attempt": self.run.retries, **details})

    def write(self, event: Any) -> None:
        if runtime := self.config["configurable"].get("__pregel_runtime"):
            runtime.stream_writer(event)

    def redact_unseen(
        self, chain: Chain, messages: Sequence[BaseMessage]
    ) -> Steps[tuple[list[BaseMessage], Verdict]]:
        """Redact what came after the input was checked, such as tool results, for the model."""
        result, cleared = list(messages), self.run.cleared
        unseen = [index for index, each in enumerate(result) if id(each) not in cleared]
        if not (unseen and chain.hiders):
            return result, _PASSED
        screening = Screening(chain, self.run, self.request.replace(source="user", attempt=0))
        cleaned = yield from screening.messages([result[i] for i in unseen], judge=False)
        for index, message in zip(unseen, cleaned, strict=True):
            result[index] = cleared[id(message)] = message
        return result, screening.verdict

    def fatal_tool_call(self) -> Verdict | None:
        """The verdict with which a `ToolGuard` has just ended the run, if one has."""
        for message in reversed(self.messages):
            if not isinstance(message, ToolMessage):
                break
            if reply := (note := message.response_metadata.get("langguard", {})).get("reply"):
                failures = tuple(
                    Failure(name, why, "fatal", reply) for name, why in note["failures"]
                )
                return Verdict("block", "", failures=failures)
        return None

    def refuse(
        self, verdict: Verdict, message: AIMessage, node: str | None = None
    ) -> Steps[dict[str, Any]]:
        message = yield from replay(_identified(message), self.config, node)
        self.progress("blocked", guardrails=[failure.guardrail for failure in verdict.failures])
        self.run.texts["answer"] = text_of(message)
        self.run.blocked = True
        yield from self.finish()
        failures = [
            StateFailure(guardrail=each.guardrail, message=each.message, broken=each.broken)
            for each in verdict.failures
        ]
        value = message.additional_kwargs.get("parsed")
        return {
            **self.update("block", draft=None),
            "messages": [message],
            "status": "blocked",
            "failures": failures,
            "structured_response": value,
        }

    def release(
        self, verdict: Verdict, chain: Chain, *, shown: bool, node: str | None = None
    ) -> Steps[AIMessage]:
        """The accepted message as the state will hold it. A held one is streamed now."""
        message = _identified(accepted(verdict, self.run))
        if not shown:
            message = yield from replay(message, self.config, node)
        return (yield from self.for_state(message, chain))

    def for_state(self, value: T, chain: Chain) -> Steps[T]:
        return (
            (yield from chain.conceal(value, self.run))
            if self.entry and self.entry.restores
            else value
        )

    def finish(self) -> Steps[None]:
        own = Run.shared(self.config) is None and self.entry is None
        yield from self.run.finish()
        if own:
            self.run.forget_values()

    def ask_review(
        self, review: Review, verdict: Verdict, answering: Answering, **kept: Any
    ) -> Steps[None]:
        self.progress("review")
        shown = {"text": verdict.text} if answering.inline_review else {}
        kept["record"] = self.run.suspend()
        yield from review.ask(verdict, shown, message=verdict.message, value=verdict.value, **kept)

    def reviewed(
        self, review: Review, chain: Chain
    ) -> Steps[tuple[Verdict, dict[str, Any]] | None]:
        """The verdict of the reviewer that this task asked, and what was shelved with the draft."""
        if (decided := (yield from review.pending())) is None:
            return None
        item = decided[1]
        self.run = Run.resume(item["record"], self.config)
        self.run.audit_to(chain.sinks)
        verdict = review.outcome(*decided, self.run.retries)
        self.run.add(verdict.checks[0])
        yield from review.close()
        if not verdict.ok:
            return verdict, item
        request = self.request.replace(
            text=item["text"], message=item["message"], value=item["value"]
        )
        if verdict.text != request.text:
            request = rewritten(request, verdict.text, None)
            parsers = [each for each in chain.guardrails if each.parser]
            parsed = yield from check(chain.subset(parsers), request, Run({}))
            request = request.replace(value=parsed.value)
        return (yield from check(chain.subset(chain.restorers), request, self.run)), item


def _identified(message: AIMessage) -> AIMessage:
    return message if message.id else message.model_copy(update={"id": new_id()})


def new_id() -> str:
    return os.urandom(16).hex()
