"""A scripted provider that refuses what the strictest real one would."""

import base64
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from tests.hosts.loopback import as_json, serve

SIGNATURE = "sigs/4111111111111111/13812345678/AA"
"""Opaque base64 that looks like something to redact."""


@dataclass(frozen=True)
class Reply:
    """What the model says, in no provider's form. Each takes the parts that it can carry."""

    text: str = ""
    thought: str = ""
    call: tuple[str, dict] | None = None
    ending: str = "stop"
    """Or `"dropped"`, for a stream that just ends, or one of the provider's own reasons."""
    cited: str = ""
    """The words of `text` that have a citation."""
    note: str = ""
    """Free text for the provider's metadata."""
    preamble: str = ""
    spoken: bool = False


@dataclass
class Turn:
    """One message of a request, in no provider's form."""

    role: str
    calls: list = field(default_factory=list)
    results: list = field(default_factory=list)


class Refused(Exception):
    """The provider would answer with status 400."""


def require(holds, rule):
    if not holds:
        raise Refused(rule)


def check_order(turns):
    turns = [turn for turn in turns if turn.role not in ("system", "developer")]
    require(turns and turns[0].role == "user", "the first message must be the user's")
    require(turns[-1].role != "assistant", "the last message must not be the model's")
    for before, after in pairwise(turns):
        require(before.role != after.role or after.role == "tool", "roles must alternate")
    waiting = []
    for turn in turns:
        for result in turn.results:
            require(result in waiting, "a tool result must follow its call")
            waiting.remove(result)
        require(turn.role == "tool" or not waiting, "a tool call must be followed by its result")
        waiting += turn.calls
    require(not waiting, "a tool call must be followed by its result")


class Server:
    def __init__(self, provider):
        self.provider, self.url = provider, serve(self.answer)
        self.model = cache(self.model)  # clients are slow to build
        self.script("ok")

    def model(self, thinks=True, **options):
        thinking = dict(self.provider.thinking) if thinks else {}
        return self.provider.model(self.url, **thinking, **options)

    def script(self, *replies):
        """Start again. The last reply repeats. A reply may be a function of the request."""
        self.replies, self.requests = replies, []
        self.provider.forget()

    def answer(self, path, body):
        number = len(self.requests)
        self.requests.append({"path": path, **body})
        try:
            check_order(self.provider.turns(body))
        except Refused as rule:
            return as_json({"error": {"message": str(rule)}, "message": str(rule)}, 400)
        reply = self.replies[min(number, len(self.replies) - 1)]
        reply = reply(body) if callable(reply) else reply
        reply = Reply(reply) if isinstance(reply, str) else reply
        if body.get("stream") or "stream" in path:
            return 200, *self.provider.encode(self.provider.events(reply, number, body))
        return as_json(self.provider.whole(reply, number, body))

    @property
    def sent(self):
        """All the text of all requests, with what they hold as base64."""
        text = json.dumps(self.requests, ensure_ascii=False)
        for encoded in re.findall(r"[\w+/-]{16,}=*", text, re.ASCII):
            with suppress(ValueError):
                text += base64.urlsafe_b64decode(encoded).decode()
        return text
