"""Judge the earlier messages that a client resends. Only those not seen before cost time."""

from collections.abc import Iterator, Mapping, Sequence

from langchain_core.messages import AIMessage, BaseMessage

from langguard.core.checks.checking import ChainCheck
from langguard.core.checks.guardrail_list import MAX_CHARS, GuardrailList
from langguard.core.guardrail import Guardrail
from langguard.core.redaction.blocks import attached_text
from langguard.core.redaction.redactor import Redactor
from langguard.core.request import Request, Source, caller_of
from langguard.core.support.cache import digest
from langguard.core.support.messages import as_json, is_question, is_result, text_of
from langguard.core.support.steps import Steps
from langguard.core.verdict import Verdict

Outcome = bool | str
"""Whether a message passed, or the text that a guardrail made of it."""

_BATCH_CHARS = 20_000
# Enough errors to find the one message that breaks a judge by halving a batch. The limit keeps an
# outage from costing a call for each message.
_MAX_ERRORS = 16


class History:
    """One chain's verdicts on earlier messages. They are remembered by digest."""

    def __init__(self, chain: GuardrailList, request: Request) -> None:
        self._chain = chain
        self._request = request
        self._errors = 0
        self._unjudged: set[int] = set()
        """The indexes of the messages that have no verdict, because a judge broke."""
        self.judges = [each for each in chain.guardrails if _judges_history(each)]
        self._is_by_tool = any(each.only_tools for each in self.judges)
        # A guardrail may look at who is asking, so a verdict holds only for the same caller.
        caller = sorted(caller_of(request.config).items()) if self.judges else ""
        self._caller = repr([caller, request.is_trusted])

    def keys(self, messages: Sequence[BaseMessage], chosen: Sequence[int]) -> dict[int, bytes]:
        """By index, the key under which the verdict on each `chosen` message is remembered.

        A question's key includes the question before it, since a follow-up depends on that.
        """
        if not self.judges:
            return {}
        keys = {}
        before = ""
        wanted = set(chosen)
        for index, message in enumerate(messages):
            asked = is_question(message)
            if index in wanted:
                context = before if asked else self._tool(message) or ""
                keys[index] = digest(f"{self._caller}{message.type}{context}\0{_words(message)}")
            if asked:
                before = text_of(message)[:200]
        return keys

    def recall(self, key: bytes | None) -> Outcome | None:
        return self._chain.memory.get(key) if key else None

    def remember(self, key: bytes | None, verdict: Verdict | None = None) -> None:
        """Keep the verdict on a new message, or that it passed, for when it comes back."""
        names = {each.name for each in self.judges}
        checks = () if verdict is None else verdict.checks
        outcomes = {c.outcome for c in checks if c.enforced and c.guardrail in names} - {"success"}
        if key is None or "error" in outcomes:
            return
        if outcomes - {"rewrite"}:
            self._chain.memory.put(key, False)
        elif verdict is None or (verdict.ok and not self._chain.rewrote(verdict)):
            self._chain.memory.put(key, True)

    def remember_passed(self, *messages: BaseMessage) -> None:
        """Remember that the last of `messages` passed: a guard or a reviewer has released it."""
        last = len(messages) - 1
        self.remember(self.keys(messages, [last]).get(last))

    def judge(
        self, messages: Sequence[BaseMessage], keys: Mapping[int, bytes]
    ) -> Steps[dict[int, Outcome]]:
        """By index, the outcomes that are not a plain pass."""
        outcomes = {index: self.recall(key) for index, key in keys.items()}
        unknown: dict[tuple[Source, str | None], list[int]] = {}
        for index, outcome in outcomes.items():
            if outcome is None:
                message = messages[index]
                unknown.setdefault((_source(message), self._tool(message)), []).append(index)
        for (source, tool), indexes in unknown.items():
            texts = {index: _words(messages[index]) for index in indexes}
            found = yield from self._judge_all({i: t for i, t in texts.items() if t}, source, tool)
            for index in indexes:
                outcome = found.get(index, True)
                if isinstance(outcome, str) and attached_text(messages[index]):
                    outcome = False  # a rewrite would leave the attached text as it is
                outcomes[index] = outcome
                if self._may_remember(index, outcome):
                    self._chain.memory.put(keys[index], outcome)
        return {i: each for i, each in outcomes.items() if each is not True and each is not None}

    def _may_remember(self, index: int, outcome: Outcome) -> bool:
        if index in self._unjudged:  # it is left out this time, and tried again the next
            return False
        if isinstance(outcome, bool):
            return True
        # A rewritten text may hold placeholders that are right for this request alone.
        run_context = self._request.run_context
        return not (run_context.vaults.placeholders or run_context.edges)

    def _tool(self, message: BaseMessage) -> str | None:
        """The tool that gave a result, if some guardrail reads only certain tools'."""
        return message.name if self._is_by_tool and is_result(message) else None

    def _judge_all(
        self, texts: dict[int, str], source: Source, tool: str | None
    ) -> Steps[dict[int, Outcome]]:
        """Quick guardrails read each text. Those that may call a service read many at once."""
        # A ban on a word is no reason to drop the model's own answers.
        judges = [g for g in self.judges if source != "document" or not isinstance(g, Redactor)]
        judges = [each for each in judges if each.applies_to(tool)]
        found: dict[int, Outcome] = {}
        if quick := [each for each in judges if not each.blocking]:
            chain = self._with_redactors(quick)
            for index in texts:
                found |= yield from self._judge_together(chain, [index], texts, source)
        if slow := [each for each in judges if each.blocking]:
            texts = texts | {i: new for i, new in found.items() if isinstance(new, str)}
            chain = self._with_redactors(slow)
            for batch in _batches([i for i in texts if found.get(i) is not False], texts):
                found |= yield from self._judge_together(chain, batch, texts, source)
        return found

    def _with_redactors(self, judges: list[Guardrail]) -> GuardrailList:
        chain = self._chain
        plain = [each for each in chain.removers if "block" not in each.strategies]
        chosen = [each for each in chain.guardrails if each in judges or each in plain]
        return chain.subset(chosen, max_chars=max(chain.max_chars, MAX_CHARS))

    def _judge_together(
        self, chain: GuardrailList, batch: list[int], texts: dict[int, str], source: Source
    ) -> Steps[dict[int, Outcome]]:
        """Judge `batch` as one text. If that does not pass, halve it to find the cause."""
        if self._errors >= _MAX_ERRORS:
            self._unjudged.update(batch)
            return dict.fromkeys(batch, False)
        text = "\n\n".join(texts[index] for index in batch)
        request = self._request.replace(text=text, message=None, source=source, history=())
        verdict = yield from ChainCheck(chain, request).conclude(quietly=True)
        self._errors += verdict.broken
        if verdict.ok and not chain.rewrote(verdict):
            return {}
        if len(batch) == 1:
            if verdict.broken:
                self._unjudged.update(batch)
            return {batch[0]: verdict.text if verdict.ok else False}
        middle = len(batch) // 2
        first = yield from self._judge_together(chain, batch[:middle], texts, source)
        rest = yield from self._judge_together(chain, batch[middle:], texts, source)
        return first | rest


def _judges_history(guardrail: Guardrail) -> bool:
    if guardrail.mode != "enforce" or guardrail.current_turn_only or guardrail.needs_documents:
        return False
    return not isinstance(guardrail, Redactor) or "block" in guardrail.strategies


def _source(message: BaseMessage) -> Source:
    """An answer that a client supplies is not known to be the model's, so it counts as data."""
    if isinstance(message, AIMessage):
        return "document"
    return "tool" if is_result(message) else "user"


def _words(message: BaseMessage) -> str:
    """All that a judge should read in a message: its text, attachments and tool arguments."""
    calls = [as_json(call["args"]) for call in vars(message).get("tool_calls", ()) if call["args"]]
    if type(message.content) is str and not calls:
        return message.content
    return "\n".join([text_of(message), attached_text(message), *calls]).strip()


def _batches(indexes: list[int], texts: dict[int, str]) -> Iterator[list[int]]:
    batch: list[int] = []
    size = 0
    for index in indexes:
        if batch and size + len(texts[index]) > _BATCH_CHARS:
            yield batch
            batch = []
            size = 0
        batch.append(index)
        size += len(texts[index])
    if batch:
        yield batch
