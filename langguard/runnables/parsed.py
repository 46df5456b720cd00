"""The value that a guardrail parsed."""

from typing import Any

from langchain_core.exceptions import OutputParserException
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ensure_config

from langguard.core.run.context import RunContext


class ParsedOutput(Runnable[object, Any]):
    """Gives the value that `Json`, or a guardrail's rewrite, made of the accepted answer.

    Raises:
        OutputParserException: From a call, if no guardrail has parsed the answer.

    Example:
        >>> from langguard import OutputGuard
        >>> from langguard.guardrails import Json
        >>> from langguard.testing import ScriptedModel
        >>> guard = OutputGuard(Json({"type": "object"}))
        >>> (guard.wrap(ScriptedModel('{"total": 3}')) | ParsedOutput()).invoke("How many?")
        {'total': 3}
    """

    def invoke(self, input: object, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if isinstance(input, BaseMessage):
            value = input.additional_kwargs.get("parsed")
        else:  # a parser before the guard has left only the text
            run_context = RunContext.shared(ensure_config(config))
            value = run_context.value if run_context else None
        if value is None:
            raise OutputParserException(
                "the answer carries no parsed value: put Json(...) last among the output guard's "
                "rewriting guardrails, and give any fallback as JSON that fits its schema"
            )
        return value

    async def ainvoke(
        self, input: object, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Any:
        return self.invoke(input, config)
