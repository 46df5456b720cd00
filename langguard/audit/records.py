"""What a stored record must look like, and what its checks mean."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, NotRequired, TypeAlias

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from langguard.core.results import Outcome
from langguard.core.run.audit_trail import FORMAT

Record: TypeAlias = dict[str, Any]
OPENING = '{"format":'
"""How every record begins. Inside one it cannot occur, since quotes in text are escaped."""


def _zoned(time: str) -> str:
    if datetime.fromisoformat(time).tzinfo is None:
        raise ValueError("the time has no zone")
    return time


_Time = Annotated[str, AfterValidator(_zoned)]
_Ms = Annotated[float, Field(allow_inf_nan=False)]


class _Check(TypedDict):
    stage: str
    guardrail: str
    version: Any
    attempt: int
    outcome: Outcome
    enforced: bool
    ms: _Ms
    score: float | None
    label: str | None
    entities: dict[str, int]
    tool: str | None


class _Content(TypedDict):
    expires: _Time
    input: NotRequired[str]
    answer: NotRequired[str]
    sealed: NotRequired[str]


@with_config(ConfigDict(extra="allow"))
class _Record(TypedDict):
    format: int
    request_id: str
    thread_id: str | None
    time: _Time
    ms: _Ms
    outcome: str
    retries: int
    repairs: int
    usage: dict[str, int]
    judge_usage: dict[str, int]
    checks: list[_Check]
    digest: NotRequired[dict[str, str]]
    content: NotRequired[_Content]


_RECORD = TypeAdapter(_Record)
_DECODER = json.JSONDecoder()


def record_in(line: str) -> Record | None:
    """The record on `line`, also amid a logger's own text or behind a torn one, or `None`."""
    for start in 0, line.rfind(OPENING):
        try:
            data = _DECODER.raw_decode(line, start)[0] if start > 0 else json.loads(line)
        except (ValueError, RecursionError):
            continue
        # An application's own JSON lines may have a "format" too.
        if isinstance(data, dict) and re.fullmatch(r"\d+(\.0)?", str(data.get("format"))):
            return _valid(data)
    return None


def _valid(data: Record) -> Record:
    if float(data["format"]) > FORMAT:
        raise ValueError(
            f"audit format {data['format']} is newer than this langguard, "
            f"which reads format {FORMAT}: upgrade to read it"
        )
    try:
        return dict(_RECORD.validate_python(data))
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise ValueError(f"not an audit record ({field}: {first['msg']})") from None


def is_hit(check: Mapping[str, Any]) -> bool:
    """Whether the guardrail stopped or redacted something, or would have if it were enforced."""
    if check["outcome"] == "rewrite":
        return bool(check["entities"]) and check["guardrail"] != "restore"
    return check["outcome"] not in ("success", "error")
