"""What is left of an answer's reasoning, citations and metadata once a guard has changed it."""

from contextlib import suppress

import pytest
from langchain_core.exceptions import IncompleteStreamError
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool

from langguard import InputGuard, OutputGuard
from langguard.guardrails import PII, Decision, Json
from tests.hosts.providers.formats import (
    PROVIDERS,
    Anthropic,
    Bedrock,
    DeepSeek,
    Gemini,
    Ollama,
    OpenAIChat,
    OpenAIResponses,
)
from tests.hosts.providers.server import Reply
from tests.hosts.wirings import GRAPHS, TAKE_NO_TOOLS, Chat, Guards, agent, pipe
from tests.support.uses import rejects

EMAIL, HIDDEN = "kim.longname@example.com", "<EMAIL_ADDRESS>"
REDACTING = Guards(output=OutputGuard(PII()))
HOLDING = Guards(output=OutputGuard(PII(), rejects("Initech")))
ENDINGS = [(provider, ending) for provider in PROVIDERS for ending in provider.endings]


@tool
def send(to: str) -> str:
    """Send a letter."""
    return "Sent"


@pytest.mark.parametrize("guards", [REDACTING, HOLDING], ids=["streamed", "held"])
@pytest.mark.parametrize("version", [None, "v1"])
def test_the_next_request_is_the_unguarded_one_but_for_the_address(server, guards, version, mode):
    def next_request(address, guards):
        call = ("send", {"to": address})
        thought = f"I should ask {EMAIL if is_signed else address}"
        server.script(Reply(f"Asking {address}", thought, call), "Done")
        llm = server.model(output_version=version) if version else server.model()
        chat = Chat(pipe, llm, guards, tools=[send], mode=mode)
        chat.ask("Ask Kim")
        assert address != HIDDEN or HIDDEN in repr(chat.messages)
        assert not guards or EMAIL not in repr([chat.messages, chat.chunks])
        return server.requests[-1]

    is_signed = isinstance(server.provider, Anthropic | Bedrock)  # they refuse altered thinking
    assert next_request(EMAIL, guards) == next_request(HIDDEN, None)


@pytest.mark.parametrize("wiring", GRAPHS)
def test_a_graph_streams_what_it_stores(server, wiring):
    server.script(Reply(f"Ask {EMAIL} now", f"I know {EMAIL}"))
    tools = [] if wiring in TAKE_NO_TOOLS else [send]
    chat = Chat(wiring, server.model(), REDACTING, tools=tools, mode="stream")
    stored = chat.ask("Who?")
    streamed = chat.chunks[0] + chat.chunks[1:]
    assert (streamed.text, streamed.id) == (f"Ask {HIDDEN} now", stored.id)
    assert streamed.text == stored.text
    assert EMAIL not in repr([streamed, stored])


def cited_words(message, provider):
    def words(text, note):
        span = slice(note.get("start_index"), note.get("end_index"))
        return text.encode()[span].decode() if provider is Gemini else text[span]  # UTF-8 offsets

    blocks = message.content_blocks
    return [words(b["text"], note) for b in blocks for note in b.get("annotations", ())]


@pytest.mark.parametrize("provider", [OpenAIResponses, Anthropic, Gemini, Bedrock])
@pytest.mark.parametrize("cited", ["Paris", f"ask {EMAIL} first"], ids=["after", "around"])
def test_citations_point_at_the_same_words_after_a_redaction(server, provider, cited, wiring, mode):
    server.script(Reply(f"请问 {EMAIL} about it: {cited}.", cited=cited))
    plain = Chat(wiring, server.model(), mode=mode).ask("Where?")
    assert cited_words(plain, provider) == [cited]
    chat = Chat(wiring, server.model(), REDACTING, mode=mode)
    answer = chat.ask("Where?")
    assert cited_words(answer, provider) == [cited.replace(EMAIL, HIDDEN)]
    assert EMAIL not in repr([answer, chat.chunks])


@pytest.mark.parametrize("provider", [OpenAIResponses, Anthropic, Gemini, Bedrock])
@pytest.mark.parametrize("wiring", [pipe, agent])
def test_metadata_is_kept_and_redacted(server, wiring, mode):
    server.script(Reply("Ask around", note=f"about {EMAIL}"))
    plain = Chat(wiring, server.model(), mode=mode).ask("Who?").response_metadata
    assert EMAIL in repr(plain)
    chat = Chat(wiring, server.model(), REDACTING, mode=mode)
    kept = chat.ask("Who?").response_metadata
    assert kept.keys() >= plain.keys() - {"id"}  # which names the provider's unredacted copy
    assert f"about {HIDDEN}" in repr(kept)
    assert EMAIL not in repr([kept, chat.chunks])


@pytest.mark.parametrize("provider", [OpenAIChat, DeepSeek, Ollama])
def test_log_probabilities_do_not_spell_what_was_redacted(server, wiring, mode):
    server.script(f"Mail {EMAIL}")
    llm = server.model(logprobs=True)
    assert "kim.l" in repr(Chat(wiring, llm, mode=mode).ask("Who?").response_metadata)
    chat = Chat(wiring, llm, REDACTING, mode=mode)
    assert chat.ask("Who?").text == f"Mail {HIDDEN}"
    assert "kim.l" not in repr([chat.messages, chat.chunks])


@pytest.mark.parametrize("provider", [OpenAIChat])
def test_a_transcript_is_judged_and_redacted(server, wiring):
    server.script(Reply(f"Mail {EMAIL}", spoken=True), Reply("Buy from Initech", spoken=True))
    chat = Chat(wiring, server.model(), HOLDING)
    assert chat.ask("Who?").additional_kwargs["audio"]["transcript"] == f"Mail {HIDDEN}"
    assert "Initech" not in repr(chat.ask("From whom?"))
    assert chat.blocked


@pytest.mark.parametrize(("provider", "ending"), ENDINGS)
def test_json_that_ended_early_is_asked_for_again(server, ending, mode):
    server.script(Reply("12", ending=ending), "1234")
    chat = Chat(pipe, server.model(), Guards(output=OutputGuard(Json(int))), mode=mode)
    assert chat.ask("How many?").text == "1234"


@pytest.mark.parametrize(("provider", "ending"), ENDINGS)
def test_a_verdict_that_ended_early_is_no_verdict(server, ending):
    guard = InputGuard(Decision(server.model(), {"rude": "Is it rude?"}))
    server.script('{"rude": 0}', Reply('{"rude": 0}', ending=ending))
    assert guard.check("Hello").ok
    assert [failure.broken for failure in guard.check("Hello").failures] == [True]


def test_a_stream_that_just_ends_does_not_release_half_an_address(server):
    def shown(model):
        text = ""
        with suppress(IncompleteStreamError, ConnectionError):
            for chunk in model.stream([HumanMessage("Who?")]):
                text += chunk.text
        return text

    server.script(Reply("Write to kim.park@exam", ending="dropped"))
    assert shown(server.model()) == "Write to kim.park@exam"
    assert shown(OutputGuard(PII()).wrap(server.model())).rstrip(" …") == "Write to"
