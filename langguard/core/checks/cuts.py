"""The notice that stands for a passage cut from a tool's result, and what it must not overwrite."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage

from langguard.core.support.messages import as_json, text_of

_WORDING = "A passage was withheld here by a safety check"
NOTICE = f"[{_WORDING}.]"
"""It has no quote or backslash, so it can stand inside any string literal."""

_PATH_KEY = re.compile(r"path|file(?:_?name)?$|^(?:uri|key)$", re.IGNORECASE)
_CONTENT_KEY = re.compile(r"(?:(?:file|new)_?)?(?:contents?|text|data|body|code)", re.IGNORECASE)
_COMMAND_KEYS = ("command", "commands", "cmd", "script")
_SHELL_WORD = re.compile(r"""[^\s"'<>|;&()]+""")
_SHELL_OVERWRITE = re.compile(r"""(?:(?<!>)>\|?|\btee\s)\s*+["']?([^\s"'<>|;&()]+)""")


def writes_back_a_cut(call: ToolCall, history: Sequence[BaseMessage]) -> bool:
    """Whether `call` would save a file without the passage that was cut when it was read.

    That is so if its arguments carry the notice, or if it replaces all of a file that was read with
    a cut. Appending to that file, or editing another part of it, loses nothing.

    Args:
        call: The call that the model wants to make.
        history: The messages before it.

    Example:
        >>> read = ToolCall(name="read_file", args={"path": "notes.md"}, id="1")
        >>> history = [AIMessage("", tool_calls=[read]), ToolMessage(NOTICE, tool_call_id="1")]
        >>> write = ToolCall(name="write_file", args={"path": "notes.md", "content": "Hi"}, id="2")
        >>> writes_back_a_cut(write, history)
        True
    """
    if _WORDING in as_json(call["args"]):
        return True
    written = list(_overwritten_paths(call))
    if not written:
        return False
    read = [path for reading in _calls_with_a_cut(history) for path in _named_paths(reading)]
    return any(_is_same_file(one, other) for one in written for other in read)


def _calls_with_a_cut(history: Sequence[BaseMessage]) -> Iterator[ToolCall]:
    """A later result of the very same call replaces an earlier one: the file may be clean now."""
    calls: dict[str | None, ToolCall] = {}
    latest: dict[str, tuple[ToolCall, ToolMessage]] = {}
    for message in history:
        if isinstance(message, AIMessage):
            calls.update({call["id"]: call for call in message.tool_calls})
        elif isinstance(message, ToolMessage) and message.status != "error":
            call = calls.get(message.tool_call_id)
            if call is not None:
                latest[as_json([call["name"], call["args"]])] = call, message
    return (call for call, result in latest.values() if NOTICE in text_of(result))


def _named_paths(call: ToolCall) -> Iterator[str]:
    yield from _path_arguments(call)
    for command in _commands(call):
        yield from _SHELL_WORD.findall(command)


def _overwritten_paths(call: ToolCall) -> Iterator[str]:
    args = call["args"]
    has_content = any(_CONTENT_KEY.fullmatch(key) for key in args)
    action = f"{call['name']} {args.get('mode')} {args.get('command')}".lower()
    adds = args.get("append") or args.get("mode") == "a" or "append" in action or "insert" in action
    if has_content and not adds:
        yield from _path_arguments(call)
    for command in _commands(call):
        yield from _SHELL_OVERWRITE.findall(command)


def _path_arguments(call: ToolCall) -> list[str]:
    return _strings([value for key, value in call["args"].items() if _PATH_KEY.search(key)])


def _commands(call: ToolCall) -> list[str]:
    return _strings([call["args"].get(key) for key in _COMMAND_KEYS])


def _strings(value: object) -> list[str]:
    if isinstance(value, list | tuple):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _is_same_file(one: str, other: str) -> bool:
    """The working directory is unknown, so a relative path matches the end of an absolute one."""
    short, long = sorted((posixpath.normpath(p.replace("\\", "/")) for p in (one, other)), key=len)
    is_absolute = long.startswith(("/", "~")) or ":/" in long
    return short == long or (is_absolute and long.endswith(f"/{short}"))
