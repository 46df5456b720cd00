"""Check an input of any shape, and give the same shape back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import is_dataclass, replace
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.prompt_values import ChatPromptValue, PromptValue, StringPromptValue
from pydantic import BaseModel

from langguard.core.chain import Chain
from langguard.core.inspection import Inspection, check
from langguard.core.messages import as_json, text_of, turn_start
from langguard.core.request import Request, Source
from langguard.core.run import Run
from langguard.core.steps import Steps
from langguard.core.verdict import Verdict

DOCUMENT_KEYS = frozenset({"context", "documents", "docs", "sources"})
"""Template variables that hold sources, even when they are plain text."""
QUESTION_KEYS = ("question", "input", "query", "prompt")
"""Where a state or a chain's input usually has the user's words, if not in `messages`."""


def documents_in(variables: Mapping[str, Any]) -> list[Document]:
    found = []
    for key, value in variables.items():
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, Document):
                found.append(item)
            elif key in DOCUMENT_KEYS and isinstance(item, str) and item:
                found.append(Document(item))
            elif key in DOCUMENT_KEYS and isinstance(item, dict) and "page_content" in item:
                found.append(Document(item["page_content"], metadata=item.get("metadata", {})))
    return found


def source_of(message: BaseMessage) -> Source:
    return "tool" if message.type in ("tool", "function") else "user"


def is_system(message: BaseMessage) -> bool:
    return message.type == "system" or getattr(message, "role", "") in ("system", "developer")


class Screening:
    """One input on its way through a chain. Redactors see all of it, and judges what is new."""

    def __init__(
        self,
        chain: Chain,
        run: Run,
        request: Request,
        judged: Collection[str] | None = None,
    ) -> None:
        self.chain, self.run, self._judged = chain, run, judged
        self.request = request
        self.verdicts: list[Verdict] = []
        self.dropped: list[Verdict] = []
        """The verdicts on documents that were left out."""
        self._asked: list[tuple[str, str]] = []

    @property
    def verdict(self) -> Verdict:
        """All verdicts as one. Its text is that of the last text judged."""
        last = self.verdicts[-1] if self.verdicts else Verdict("pass", "")
        if len(self.verdicts) <= 1:
            return last
        failures = tuple(failure for each in self.verdicts for failure in each.failures)
        outcomes = {each.outcome for each in self.verdicts}
        return replace(
            last,
            outcome="block" if "block" in outcomes else "review" if failures else "pass",
            failures=failures,
            observed=tuple(failure for each in self.verdicts for failure in each.observed),
            checks=tuple(done for each in self.verdicts for done in each.checks),
        )

    def screen(self, value: Any) -> Steps[Any]:
        value = yield from self._any(value)
        self.note_texts()
        return value

    def note_texts(self) -> None:
        """Keep the question, before and after, for the audit sinks that ask for content."""
        if self._asked:
            self.run.texts.setdefault("input", "\n".join(raw for raw, _ in self._asked))
            self.run.texts["redacted_input"] = "\n".join(clean for _, clean in self._asked)

    def text(self, text: str) -> Steps[str]:
        return (yield from self._text(self.request.replace(text=text))).text

    def _any(self, value: Any) -> Steps[Any]:
        if isinstance(value, str):
            return (yield from self.text(value))
        if isinstance(value, BaseMessage):
            return (yield from self.messages([value]))[0]
        if isinstance(value, Mapping):
            return (yield from self._variables(value))
        if isinstance(value, StringPromptValue):
            return value.model_copy(update={"text": (yield from self._any(value.text))})
        if isinstance(value, PromptValue):
            return ChatPromptValue(messages=(yield from self.messages(value.to_messages())))
        if isinstance(value, Document):
            kept = yield from self.documents([value])
            self.verdicts += self.dropped
            return kept[0] if kept else None
        if not isinstance(value, Sequence) or isinstance(value, bytes):
            raise TypeError(
                "an input guard takes a string, messages, a prompt value, documents or a dict of "
                f"template variables, not {type(value).__name__}"
            )
        if value and all(isinstance(item, Document) for item in value):
            return (yield from self.documents(value))
        messages = convert_to_messages(value)
        screened = yield from self.messages(messages)
        return [_like(*each) for each in zip(value, messages, screened, strict=True)]

    def messages(self, messages: Sequence[BaseMessage], *, judge: bool = True) -> Steps[list[Any]]:
        start = turn_start(messages) if judge else len(messages)
        new = [
            index
            for index in range(start, len(messages))
            if messages[index].type not in ("ai", "remove") and not is_system(messages[index])
        ]
        result = list(messages)
        if old := [index for index in range(len(messages)) if index not in new]:
            yield from self._history(result, old)
        for index in new:
            message = messages[index]
            request = self.request.replace(
                text=text_of(message),
                message=message,
                history=[*self.request.history, *result[:index]],
                source=source_of(message),
            )
            result[index] = (yield from self._text(request)).message or _blank(message)
        if old and new and any(redactor.vault for redactor in self.chain.hiders):
            yield from self._history(result, old)  # for values that only the new text gave away
        return result

    def _history(self, messages: list[BaseMessage], indexes: list[int]) -> Steps[None]:
        hiders = self.chain.hiders
        # A ban on a word is no reason to edit the system prompt or the model's own answers.
        bans = [each for each in hiders if each.strategies == {"block"}]
        given = [i for i in indexes if messages[i].type in ("human", "tool")] if bans else []
        for redactors, chosen in ([r for r in hiders if r not in bans], indexes), (bans, given):
            if redactors and chosen:
                sizes = [len(text_of(messages[index])) for index in chosen]
                cleaned = yield from self.redact([messages[i] for i in chosen], sizes, redactors)
                for position, index in enumerate(chosen):
                    messages[index] = cleaned[position] if cleaned else _blank(messages[index])

    def redact(self, value: Any, sizes: list[int], redactors: Any = None) -> Steps[Any]:
        """Redact without judging. Gives `None` if that failed."""
        inspection = Inspection(self.chain, self.request, self.run)
        inspection.waiting.clear()
        inspection.limit(max(sizes))
        value = yield from inspection.redact_beside(
            value, sum(sizes), redactors or self.chain.hiders
        )
        self.verdicts.insert(0, (yield from inspection.conclude()))
        return None if inspection.failed else value

    def _text(self, request: Request) -> Steps[Verdict]:
        verdict = yield from check(self.chain, request, self.run)
        self.verdicts.append(verdict)
        if request.source == "user":
            self._asked.append((request.text, verdict.text))
        return verdict

    def documents(self, documents: Sequence[Document]) -> Steps[list[Document]]:
        """Keep, redact or drop each document. A broken guardrail blocks the request instead."""
        kept = []
        for document in documents:
            request = self.request.replace(text=document.page_content, source="document")
            inspection = Inspection(self.chain, request.replace(documents=documents), self.run)
            sides = {"id": document.id, "metadata": document.metadata}
            sides = yield from inspection.redact_beside(sides, 0, self.chain.hiders)
            verdict = yield from inspection.conclude()
            if verdict.ok:
                kept.append(document.model_copy(update={**sides, "page_content": verdict.text}))
            broken = any(failure.broken for failure in verdict.failures)
            (self.verdicts if verdict.ok or broken else self.dropped).append(verdict)
        return kept

    def _variables(self, variables: Mapping[str, Any]) -> Steps[dict[str, Any]]:
        asked = [
            key
            for key, value in variables.items()
            if self._is_judged(key)
            and (key == "messages" or (isinstance(value, str) and key not in DOCUMENT_KEYS))
        ]
        result = dict(variables)
        for key, value in variables.items():
            if key not in asked:
                result[key] = yield from self._companion(key, value)
        documents = documents_in(result) or self.request.documents
        self.request = self.request.replace(documents=documents, variables=result)
        for key in asked:
            result[key] = yield from self._any(variables[key])
        return result

    def _companion(self, key: str, value: Any) -> Steps[Any]:
        """A variable that comes with the question: documents, earlier messages or other data."""
        listed = isinstance(value, list | tuple) and len(value) > 0
        if isinstance(value, Document):
            return next(iter((yield from self.documents([value]))), Document(""))
        if listed and all(isinstance(item, Document) for item in value):
            return (yield from self.documents(value))
        if listed and (history := _as_messages(value)):
            screened = yield from self.messages(history, judge=False)
            self.request = self.request.replace(history=screened)
            return [_like(*each) for each in zip(value, history, screened, strict=True)]
        source = self.request.replace(source="document")
        if isinstance(value, str) and key in DOCUMENT_KEYS:
            return (yield from self._text(source.replace(text=value))).text
        value = yield from self.redact(value, [len(value) if isinstance(value, str) else 0])
        record = isinstance(value, Mapping | BaseModel) or is_dataclass(value)
        if self._is_judged(key) and (listed or record):
            yield from self._text(source.replace(text=as_json(value)))
        return value

    def _is_judged(self, key: str) -> bool:
        return self._judged is None or key in self._judged


def _as_messages(items: Sequence[Any]) -> list[BaseMessage]:
    try:
        return [] if isinstance(items[0], str) else convert_to_messages(items)
    except (ValueError, NotImplementedError):
        return []


def _blank(message: BaseMessage) -> BaseMessage:
    """Stands for a message that could not be checked."""
    return message.model_copy(update={"content": "", "additional_kwargs": {}})


def _like(given: Any, before: BaseMessage, after: BaseMessage) -> Any:
    """The message in the spelling that the caller used, where only its content changed."""
    if after is before or isinstance(given, BaseMessage):
        return given if after is before else after
    if after != before.model_copy(update={"content": after.content}):
        return after
    if isinstance(given, Mapping):
        return {**given, "content": after.content} if "content" in given else after
    return after.content if isinstance(given, str) else (given[0], after.content)
