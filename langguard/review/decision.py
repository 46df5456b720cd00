"""What a reviewer may answer, in langguard's spelling or in those of LangChain's review screens."""

from collections.abc import Collection, Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, model_validator

DECISIONS = ("approve", "edit", "reject", "respond")
_INBOX_TYPES = {"accept": "approve", "ignore": "reject", "response": "respond"}


class ReviewerDecision(BaseModel):
    """`"approve"`, `"reject"`, or `{"type": "edit", "text": …}`. A tool call's edit has `args`."""

    type: Literal["approve", "edit", "reject", "respond"]
    text: str | None = None
    args: dict[str, Any] | None = None
    name: str | None = None
    """For an edit of a tool call: another tool to run."""
    message: str | None = None
    """For a rejection or a response: what to tell the end user, or the model that made the call."""

    @model_validator(mode="before")
    @classmethod
    def _from_any_spelling(cls, given: Any) -> object:
        if isinstance(given, bool):
            return {"type": "approve" if given else "reject"}
        if isinstance(given, list) and len(given) == 1 and isinstance(given[0], Mapping):
            given = _from_agent_inbox(given[0])
        if not isinstance(given, Mapping):
            return {"type": given} if isinstance(given, str) else given
        if "decisions" in given:
            if len(given["decisions"]) != 1:
                raise ValueError("this review has one action, and so takes one decision")
            given = given["decisions"][0]
        action = given.get("edited_action") or {}
        args = action.get("args")
        edit = {"name": action.get("name"), "args": args}
        text = args.get("text") if isinstance(args, Mapping) else None
        return {**edit, "text": text if isinstance(text, str) else None, **given}


def _from_agent_inbox(response: Mapping[str, Any]) -> Mapping[str, object]:
    kind = response.get("type")
    args = response.get("args")
    if kind == "edit" and isinstance(args, Mapping) and "args" in args:
        return {"type": "edit", "edited_action": {"name": args.get("action"), "args": args["args"]}}
    if kind in _INBOX_TYPES:
        return {"type": _INBOX_TYPES[kind], "message": args if kind == "response" else None}
    return response


def decision_for(tools: Collection[str] | None) -> type[ReviewerDecision]:
    """The decisions on a text, or on a call that may become one of `tools`."""

    class Decision(ReviewerDecision):
        @model_validator(mode="after")
        def _can_be_honoured(self) -> Self:
            if self.type == "respond" and self.message is None:
                raise ValueError('"respond" needs a "message"')
            if self.type == "edit" and tools is None and self.text is None:
                raise ValueError('an edit needs "text"')
            if self.type == "edit" and tools is not None:
                if self.args is None:
                    raise ValueError(
                        'an edit of a tool call needs "args", with all of its arguments'
                    )
                if self.name is not None and self.name not in tools:
                    raise ValueError(f"this call cannot be changed to the tool {self.name!r}")
            return self

    return Decision


def is_decision(resume: object, kinds: Collection[str] = DECISIONS) -> bool:
    """Whether the value of `Command(resume=…)` holds a reviewer's decision."""
    if isinstance(resume, Mapping):
        if resume.keys() == {"type", "args"} and _INBOX_TYPES.get(str(resume["type"])) in kinds:
            return True
        nested = (each for each in resume.values() if isinstance(each, Mapping | list))
        direct = any(isinstance(each, str) and each in kinds for each in resume.values())
        return direct or any(is_decision(each, kinds) for each in nested)
    if isinstance(resume, list):
        return any(is_decision(each, kinds) for each in resume)
    return isinstance(resume, str) and resume in kinds and resume != "edit"
