"""Every built-in guardrail, the texts to time it on, and a model that costs nothing."""

import argparse
import inspect
import json
import re
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from langguard import guardrails

_TOKEN = re.compile(r"(?s)\s?[A-Za-z]{1,8}|.{1,2}")


class Says(BaseChatModel):
    """Gives one text, in pieces about the size of real tokens, and does no other work."""

    text: str
    tokens: list[str]

    _llm_type = property(lambda self: "says")

    def __init__(self, text):
        super().__init__(text=text, tokens=_TOKEN.findall(text))

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        return ChatResult(generations=[ChatGeneration(message=AIMessage(self.text))])

    async def _agenerate(self, messages, stop=None, run_manager=None, **kwargs):
        return self._generate(messages)

    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        for token in self.tokens:
            yield ChatGenerationChunk(message=AIMessageChunk(token))


# Each guardrail's side and options. `Moderation` is left out: its time is its service's.
SETTINGS = {
    "PII": ("output", {}),
    "Secrets": ("output", {}),
    "Links": ("output", {}),
    "Keywords": ("output", {"terms": [f"rival{n}" for n in range(1000)], "action": "redact"}),
    "Pattern": ("output", {"patterns": [r"HR-\d+"], "action": "redact"}),
    "Restore": ("output", {"vault": guardrails.Vault()}),
    "Json": ("output", {}),
    "Grounded": ("output", {"action": "mark"}),
    "PromptLeak": ("output", {"prompt": "You advise on savings. Never quote rates. " * 5}),
    "Decision": ("output", {"model": Says('{"rude": false}'), "questions": {"rude": "Rude?"}}),
    "PromptInjection": ("input", {}),
    "Topic": ("input", {"model": Says("on_topic"), "description": "General help"}),
    "Length": ("input", {"max_tokens": 10**6}),
    "RepeatedQuestion": ("input", {}),
    "MinDocuments": ("input", {}),
    "RepeatPrompt": ("input", {}),
}


def build(name):
    return getattr(guardrails, name)(**SETTINGS[name][1])


def corpora(data: Path):
    """Texts that no redactor was tuned on: web excerpts, Chinese chat and Python's own source."""

    def rows(path):
        return map(json.loads, (data / path).read_text(encoding="utf-8").splitlines())

    english = (text for row in rows("grounding/expertqa-claims.jsonl") for text in row["sources"])
    chinese = (
        row["text"] for row in rows("injection/glaive_toolcall.jsonl") if row["lang"] == "zh"
    )
    code = map(inspect.getsource, (argparse, inspect))
    return {
        "English": "\n\n".join(english),
        "Chinese": "\n\n".join(chinese),
        "code": "\n".join(code),
    }


def sized(text, size):
    """About `size` bytes of `text`, repeated if it is too short."""
    raw = text.encode()
    return (raw * (size // len(raw) + 1))[:size].decode(errors="ignore")
