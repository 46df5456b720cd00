"""Turn an answer into a value that fits a schema: repair it, or else ask again."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Unpack

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_json_schema
from langchain_core.utils.pydantic import is_pydantic_v1_subclass
from pydantic import ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError

from langguard.core.guardrail import Guardrail, Options
from langguard.core.request import Request
from langguard.core.results import Result
from langguard.core.support.language import in_language_of
from langguard.detectors.json.errors import CUT_OFF, Problem, Rejected
from langguard.detectors.json.extract import candidates
from langguard.detectors.json.outline import outline
from langguard.detectors.json.schemas import load_schema
from langguard.guardrails._judge import stopped_early

_INSTRUCTION = "Your answer could not be used:\n{problems}\n\n{format}"
_REFUSAL = (
    "Sorry, I couldn't put my answer in the required form. Please try again.",
    "抱歉，我没能按要求的格式作答，请再试一次。",
)
_MOST_PROBLEMS = 10
_LONGEST_DETAIL = 300


class Json(Guardrail):
    """Passes on clean JSON and its parsed value. It mends syntax, and never invents content.

    Args:
        schema: Whatever `with_structured_output` takes, any type that Pydantic can adapt, or the
            path of a JSON Schema file. Without one, any object or array passes.
        extract: Picks the part of an answer in which to look for the JSON.
        instruction: The reprompt. `{problems}`, `{schema}` and `{format}` (which stands for
            `format_instructions`) are filled in.

    Raises:
        ValueError: For a JSON Schema that is not valid.

    Example:
        >>> from langguard import OutputGuard
        >>> guard = OutputGuard(Json(list[int]))
        >>> guard.check("Here you are: [1, 2, 3,]").value
        [1, 2, 3]
        >>> guard.check('["one"]').outcome
        'retry'
    """

    parser = True
    sides = frozenset({"output", "tool_call", "tool_result"})

    def __init__(
        self,
        schema: Path | dict[str, Any] | Any = None,
        *,
        extract: Callable[[str], str] | None = None,
        instruction: str = _INSTRUCTION,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(**options)
        self.schema, self.extract, self.instruction = schema, extract, instruction
        self._schema = load_schema(_readable(schema))
        self.blocking = self._schema.runs_user_code or extract is not None
        self._fields = self._schema.field_names()
        self._schema_text = json.dumps(self._schema.document or {}, ensure_ascii=False)

    @property
    def format_instructions(self) -> str:
        """Words for a prompt that ask for this JSON."""
        if not self._schema.document:
            return "Reply with one complete JSON value and nothing else."
        return (
            f"This is the JSON Schema of your reply:\n{self._schema_text}\n"
            f"Reply with only the complete JSON, in this form: {outline(self._schema.document)}"
        )

    def validate(self, request: Request) -> Result:
        if request.message and stopped_early(request.message):
            return self._reprompt(request, [CUT_OFF])
        text = self.extract(request.text) if self.extract else request.text
        try:
            clean, value = self._schema.choose(candidates(text))
        except Rejected as rejected:
            return self._reprompt(request, rejected.problems)
        label = None if clean == request.text.strip() else "repaired"
        return Result.rewrite(clean, value=value, allow_retry=True, label=label)

    def _reprompt(self, request: Request, problems: Sequence[Problem]) -> Result:
        problems = problems[:_MOST_PROBLEMS]
        # A key that the schema does not name is the model's own text.
        public = [
            (tuple(s if isinstance(s, int) or s in self._fields else "*" for s in p.path), p.kind)
            for p in problems
        ]
        errors = [
            InitErrorDetails(type=PydanticCustomError(kind, kind), loc=path, input=None)
            for path, kind in public
        ]
        words = {
            "problems": "\n".join(f"- {_at(p.path, p.detail)[:_LONGEST_DETAIL]}" for p in problems),
            "schema": self._schema_text,
            "format": self.format_instructions,
        }
        return Result.reprompt(
            "invalid JSON: " + "; ".join(_at(path, kind) for path, kind in public),
            re.sub(r"\{(problems|schema|format)\}", lambda m: words[m[1]], self.instruction),
            ValidationError.from_exception_data("JSON", errors, hide_input=True),
            reply=self.reply or in_language_of(request.text, *_REFUSAL),
        )


def _readable(schema: Any) -> Any:
    """Pydantic cannot read a tool or a version 1 model, and would call a function."""
    is_old_model = isinstance(schema, type) and is_pydantic_v1_subclass(schema)
    if is_old_model or isinstance(schema, BaseTool) or inspect.isroutine(schema):
        return convert_to_json_schema(schema)
    return schema


def _at(path: Iterable[str | int], what: str) -> str:
    return f"{'.'.join(map(str, path))}: {what}" if path else what
