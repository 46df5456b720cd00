"""How Claude binds a block of thinking to its own text, and to all that came before it."""

import hashlib
import json

from tests.hosts.providers.server import SIGNATURE, require

THINKING = ("thinking", "redacted_thinking")


def signed_thinking(body, thought):
    """The blocks with which a reply to `body` begins: one readable, and one encrypted."""
    earlier = [block for _, block in thinking_in(body)]
    prefix = prefix_of(body, len(body["messages"]))
    readable = {"type": "thinking", "thinking": thought}
    readable["signature"] = signature(thought, prefix, earlier[-1] if earlier else None)
    return [readable, {"type": "redacted_thinking", "data": signature("", prefix, readable)}]


def check_thinking(body):
    """The oldest blocks may be left out, or the newest, but none between two that are sent."""
    previous = None
    for index, block in thinking_in(body):
        given = signature_of(block)
        require(given.startswith(SIGNATURE) and given.count("+") == 3, "bad signature")
        _, text, prefix, link = given.split("+")
        require(text == digest(block.get("thinking", "")), "a thinking block was changed")
        require(prefix == digest(prefix_of(body, index)), "the prefix of a thinking block changed")
        is_next = previous is None or link == digest(signature_of(previous))
        require(is_next, "a thinking block was left out between two others")
        previous = block


def signature(thought, prefix, previous):
    link = previous and signature_of(previous)
    return "+".join([SIGNATURE, digest(thought), digest(prefix), digest(link)])


def signature_of(block):
    return block.get("signature", block.get("data", ""))


def thinking_in(body):
    """Each block of thinking, with the index of its message."""
    for index, message in enumerate(body["messages"]):
        for block in blocks_of(message["content"]):
            if block["type"] in THINKING:
                yield index, block


def prefix_of(body, count):
    """The system prompt, the tools and the first `count` messages, without their thinking."""

    def visible(content):
        return [block for block in blocks_of(content) if block["type"] not in THINKING]

    messages = [(each["role"], visible(each["content"])) for each in body["messages"][:count]]
    return [visible(body.get("system", [])), blocks_of(body.get("tools", [])), messages]


def blocks_of(content):
    """A string is one block of text, and a cache breakpoint is no part of the prompt."""
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [{key: each[key] for key in each if key != "cache_control"} for each in blocks]


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
