"""The input guard."""

from collections.abc import Collection
from typing import Any, Unpack

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.base import RunnableLike, coerce_to_runnable

from langguard.core.answers.answer_rules import Fallback
from langguard.core.checks.guardrail_list import GuardrailLike, GuardrailList
from langguard.core.errors import InputBlocked
from langguard.core.run import trace
from langguard.core.support.steps import Flow
from langguard.runnables.guard import Guard, GuardOptions
from langguard.runnables.pipe import ChecksInput
from langguard.runnables.retriever import GuardedRetriever

_NO_FALLBACK = (
    "The fallback needs a pipe that can stop early: one that starts with the input guard, "
    "or ends with an output guard."
)


class InputGuard(Guard, ChecksInput):
    """Checks what goes to a model, and returns it in the shape that it was given.

    Args:
        guardrails: Guardrails, their classes, or functions from a `Request` to a `Result`.
        fallback: The answer to give instead of raising: text, or a function of the `Verdict`.
        variables: The template variables that hold what the user wrote. By default, all that
            are text. The others are still redacted.
        options: Those of `GuardOptions`, such as `audit` and `max_chars`.

    Raises:
        TypeError: If a guardrail does not work on input, documents or tool results.
        InputBlocked: From a call, if the input is blocked and there is no fallback.

    Example:
        >>> from langguard.guardrails import PII
        >>> InputGuard(PII(["EMAIL_ADDRESS"])).invoke("Write to ann.fox@example.com")
        'Write to <EMAIL_ADDRESS>'
    """

    def __init__(
        self,
        *guardrails: GuardrailLike,
        fallback: Fallback | None = None,
        variables: Collection[str] | None = None,
        **options: Unpack[GuardOptions],
    ) -> None:
        self.chain = GuardrailList(guardrails, **options)
        self.chain.require_side("an InputGuard", "input", "document", "tool_result")
        self.fallback = fallback
        self.variables = {variables} if isinstance(variables, str) else variables
        self.is_default = False
        """Whether it stands for a section that a policy left out."""

    def wrap(self, retriever: RunnableLike[Any, Any]) -> GuardedRetriever:
        """Guard a retriever, or a function that returns documents. Traces show what is kept.

        Example:
            >>> from langguard.guardrails import Keywords
            >>> search = InputGuard(Keywords(["Initech"])).wrap(lambda _: ["Initech", "Acme"])
            >>> [document.page_content for document in search.invoke("Who?")]
            ['Acme']
        """
        return GuardedRetriever(coerce_to_runnable(retriever), self.chain)

    def serve(
        self, value: object, config: RunnableConfig, streaming: bool, kwargs: dict[str, object]
    ) -> Flow[object]:
        shown: list[object] = [{}]  # what the trace shows as the input, once it is checked

        def screen(config: RunnableConfig) -> Flow[object]:
            screened, verdict = yield from self.screen(value, config)
            if not verdict.ok:
                error = InputBlocked.of(verdict)
                if self.fallback is not None:
                    error.add_note(_NO_FALLBACK)
                raise error
            shown[0] = screened
            if streaming:
                yield screened
            return screened

        return trace.chain_run(config, self.get_name(), shown, screen)
