"""What an output guard does about a rejected answer: its budget, and its refusal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from langchain_core.messages import AIMessage

from langguard.core.checks.checking import ChainCheck
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.guardrail import Guardrail
from langguard.core.request import Request
from langguard.core.run.context import RunContext
from langguard.core.support.messages import as_json, new_id, text_of, with_note, with_value
from langguard.core.support.steps import Call, Steps
from langguard.core.verdict import Verdict

Fallback: TypeAlias = str | Callable[[Verdict], object]
Settings: TypeAlias = Mapping[str, Any] | Callable[[int], Mapping[str, Any]]


@dataclass(frozen=True)
class AnswerRules:
    """An output chain, and what to do when it rejects an answer."""

    chain: GuardrailList
    max_retries: int = 2
    backoff: float = 0
    retry_settings: Settings | None = None
    fallback: Fallback | None = None
    inline_review: bool = False
    by_sentence: bool = False

    def __post_init__(self) -> None:
        if type(self.max_retries) is not int or self.max_retries < 0:
            raise ValueError(f"max_retries must be 0 or more, not {self.max_retries!r}")
        if self.backoff < 0:
            raise ValueError(f"backoff must be 0 or more seconds, not {self.backoff}")
        if self.by_sentence:
            for each in self.chain.guardrails:
                if each.mode == "enforce" and (each.parser or each.needs_whole_answer):
                    raise ValueError(
                        f'{each.name} needs the whole answer: leave out stream="sentences"'
                    )


def refusal(
    verdict: Verdict,
    run_context: RunContext,
    fallback: Fallback | None,
    parsers: Sequence[Guardrail] = (),
) -> Steps[AIMessage]:
    """The fallback or refusal. It is parsed like an answer, so it fits the caller's schema."""
    given = (yield Call.function(fallback, verdict)) if callable(fallback) else fallback
    if given is None or isinstance(given, str):
        message = AIMessage(verdict.reply if given is None else given)
    elif not isinstance(message := given, AIMessage):
        message = with_value(AIMessage(as_json(given)), given)
    if parsers and given is not None and (parsed := (yield from parse(text_of(message), parsers))):
        message = with_value(message, parsed.value)
    run_context.audit.texts["answer"] = text_of(message)
    run_context.audit.blocked = True
    run_context.value = message.additional_kwargs.get("parsed")
    note = {"status": "blocked", "guardrails": [each.guardrail for each in verdict.failures]}
    return with_note(message, note).model_copy(update={"id": new_id()})


def parse(text: str, parsers: Sequence[Guardrail]) -> Steps[Verdict]:
    """Parse a text that no model wrote. This is left out of the audit record."""
    request = Request(text, source="model", config=RunContext({}).share({}))
    return ChainCheck(GuardrailList(parsers), request).conclude(quietly=True)
