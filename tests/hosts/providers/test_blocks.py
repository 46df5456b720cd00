"""Guards read every kind of block in which a provider's package sends text."""

import base64

import pytest
from langchain_core.tools import tool

from langguard import InputGuard
from langguard.guardrails import PII
from tests.hosts.providers.formats import Anthropic, Bedrock, Gemini, OpenAIChat, OpenAIResponses
from tests.hosts.providers.server import Reply
from tests.hosts.wirings import Chat, Guards, agent, nodes, pipe
from tests.support.uses import rejects

EMAIL, PLAIN = "kim.lee@example.com", "text/plain"
GUARD = InputGuard(PII(), rejects("Initech"))
GUARDS = Guards(GUARD, tool_results=GUARD)


def blocks(text):
    """By provider and name."""
    encoded = base64.b64encode(text.encode()).decode()
    url, part = f"data:{PLAIN};base64,{encoded}", {"type": "text", "text": text}
    file = {"type": "file", "base64": encoded, "mime_type": PLAIN, "filename": "notes"}
    old_file = {"type": "file", "source_type": "base64", "data": encoded, "mime_type": "text/csv"}
    found = {"type": "search_result", "source": "atlas", "title": "Atlas", "content": [part]}
    source = {"type": "text", "media_type": PLAIN, "data": text}
    document = {"format": "txt", "name": "notes", "source": {"bytes": text.encode()}}
    return {
        (OpenAIChat, "text"): part,
        (OpenAIChat, "file"): file,
        (OpenAIChat, "file_data"): {"type": "file", "file": {"filename": "a", "file_data": url}},
        (OpenAIResponses, "input_text"): {"type": "input_text", "text": text},
        (OpenAIResponses, "input_file"): {"type": "input_file", "filename": "a", "file_data": url},
        (Anthropic, "text-plain"): {"type": "text-plain", "text": text, "mime_type": PLAIN},
        (Anthropic, "document"): {"type": "document", "source": source},
        (Anthropic, "document of blocks"): {
            "type": "document",
            "source": {"type": "content", "content": [part]},
        },
        (Anthropic, "document's context"): {
            "type": "document",
            "source": {**source, "data": "Notes"},
            "context": text,
        },
        (Anthropic, "search_result"): found,
        (Gemini, "file"): file,
        (Gemini, "old file"): old_file,
        (Gemini, "media"): {"type": "media", "mime_type": PLAIN, "data": encoded},
        (Gemini, "typeless"): {"remark": text},
        (Bedrock, "file"): file,
        (Bedrock, "typeless"): {"text": text},
        (Bedrock, "document"): {"document": document},
        (Bedrock, "guard_content"): {"type": "guard_content", "text": text},
        (Bedrock, "search_result"): found,
        (Bedrock, "non_standard"): {"type": "non_standard", "value": {"text": text}},
        (Bedrock, "json"): {"type": "json", "json": {"rows": [{"remark": text}]}},
    }


IN_RESULTS = [
    *((Anthropic, "document"), (Anthropic, "search_result"), (OpenAIChat, "file")),
    *((Bedrock, "json"), (Bedrock, "search_result"), (Bedrock, "file")),
]
IN_QUESTIONS = [key for key in blocks("") if key != (Bedrock, "json")]


def assert_guarded(sent):
    """`sent(text, guards)` is all that the provider gets when the block holds `text`."""
    assert EMAIL in sent(f"Write to {EMAIL}", None)
    assert "Initech" not in sent("Buy from Initech", GUARDS)
    redacted = sent(f"Write to {EMAIL}", GUARDS)
    assert EMAIL not in redacted
    assert "Write to <EMAIL_ADDRESS>" in redacted


@pytest.mark.parametrize(("provider", "kind"), IN_QUESTIONS)
def test_a_block_in_a_question(server, provider, kind, wiring):
    def sent(text, guards):
        server.script("ok")
        content = [{"type": "text", "text": "Read this"}, blocks(text)[provider, kind]]
        Chat(wiring, server.model(), guards).ask(content)
        return server.sent

    assert_guarded(sent)


@pytest.mark.parametrize("wiring", [pipe, agent, nodes])
@pytest.mark.parametrize(("provider", "kind"), IN_RESULTS)
def test_a_block_in_a_tool_result(server, provider, kind, wiring):
    def sent(text, guards):
        @tool
        def search() -> list:
            """Search the notes."""
            return [blocks(text)[provider, kind]]

        server.script(Reply(thought="I will search.", call=("search", {})), "ok")
        Chat(wiring, server.model(), guards, tools=[search]).ask("Search")
        return server.sent

    assert_guarded(sent)
