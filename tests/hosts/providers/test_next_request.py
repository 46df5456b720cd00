"""After a guard steps in, the provider accepts the next request. The server raises if not."""

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.types import Command

from langguard import InputGuard, OutputGuard, Result, ToolGuard
from langguard.guardrails import PII, Json
from tests.hosts.providers.formats import Anthropic, Bedrock, OpenAIResponses
from tests.hosts.providers.server import SIGNATURE, Reply
from tests.hosts.wirings import (
    GRAPHS,
    HIDE_THE_MODEL,
    RUN_TOOLS,
    TAKE_NO_TOOLS,
    WIRINGS,
    Chat,
    Guards,
)
from tests.support.uses import rejects

THOUGHT = "Let me think."
REPROMPT = Result.reprompt("names a rival", "Name no vendor.")
CALL = Reply(thought=THOUGHT, call=("delete", {"name": "notes"}))


@tool
def delete(name: str) -> str:
    """Delete a file."""
    return "Deleted, says Initech"


def is_signed(server):
    return SIGNATURE in str(server.requests[-1]).replace("_", "/")  # Gemini's base64 is for URLs


def test_the_server_refuses_a_broken_conversation(server):
    server.script(CALL)
    llm = server.model().bind_tools([delete])
    with pytest.raises(Exception, match="the first message must be the user's"):
        llm.invoke([AIMessage("Hi"), "Hi"])
    call = llm.invoke("Hi")
    with pytest.raises(Exception, match="a tool call must be followed by its result"):
        llm.invoke(["Hi", call, "Hi"])
    if server.provider.signs:
        forged = AIMessage.model_validate_json(call.model_dump_json().replace("4111", "5111"))
        with pytest.raises(Exception, match=r"signature|encrypted content"):
            llm.invoke(["Hi", forged, delete.invoke(call.tool_calls[0])])


def test_after_blocked_questions(server, wiring):
    server.script(Reply("Hello", THOUGHT))
    chat = Chat(wiring, server.model(), Guards(InputGuard(rejects("Initech"))))
    for question in "Initech?", "Hi", "Initech!", "Initech, I said", "Hi again":
        chat.ask(question)
        assert chat.blocked == ("Initech" in question)
    assert len(server.requests) == 2
    assert "Initech" not in server.sent


def test_after_a_reprompt_and_a_blocked_answer(server, wiring, mode):
    texts = "Initech", "Any shop", "Initech", "Initech", "Goodbye"
    server.script(*(Reply(text, THOUGHT) for text in texts))
    guard = OutputGuard(rejects("Initech", REPROMPT), max_retries=1)
    chat = Chat(wiring, server.model(), Guards(output=guard), mode=mode)
    assert chat.ask("Where do I buy?").text == "Any shop"
    chat.ask("Which one?")
    assert chat.blocked
    assert chat.ask("Bye").text == "Goodbye"
    assert is_signed(server) == server.provider.signs
    # Claude signed the accepted answer's thinking after the first draft, so it gets that again.
    is_claude = isinstance(server.provider, Anthropic | Bedrock)
    assert str(server.requests[-1]).count("Initech") == is_claude
    assert "Initech" not in str(chat.messages)


def test_after_a_rewritten_answer(server, wiring, mode):
    server.script(Reply("```json\n{'days': 3}\n```", THOUGHT, preamble="Looking. "), "{}")
    chat = Chat(wiring, server.model(), Guards(output=OutputGuard(Json())), mode=mode)
    assert chat.ask("How long?").text == '{"days": 3}'
    assert chat.ask("And now?").text == "{}"
    assert is_signed(server) == server.provider.signs


@pytest.mark.parametrize("wiring", RUN_TOOLS)
@pytest.mark.parametrize(
    "guards",
    [
        Guards(tool_calls=ToolGuard(deny=["delete"])),
        Guards(tool_calls=ToolGuard(rejects("notes", Result.fatal("not the notes")))),
        Guards(tool_results=InputGuard(rejects("Initech"))),
        Guards(output=OutputGuard(rejects("Sorry", REPROMPT))),
    ],
    ids=["denied", "fatal", "withheld", "reprompted"],
)
def test_after_a_tool_call(server, wiring, guards):
    server.script(CALL, Reply("Sorry", THOUGHT), Reply("Fine", THOUGHT))
    chat = Chat(wiring, server.model(), guards, tools=[delete])
    chat.ask("Tidy up")
    chat.ask("Thanks")
    assert not chat.blocked
    assert "Thanks" in str(server.requests[-1])


@pytest.mark.parametrize("wiring", [each for each in WIRINGS if each not in HIDE_THE_MODEL])
def test_retry_settings_change_that_setting_alone(server, wiring, mode):
    def requests(temperature, guards=None):
        server.script("Initech", "Any shop")
        llm = server.model(thinks=False, temperature=temperature)
        Chat(wiring, llm, guards, mode=mode).ask("Where do I buy?")
        # Whether an answer that is held is streamed from the provider is tested elsewhere.
        ignored = ("path", "stream", "stream_options")
        return [{k: v for k, v in each.items() if k not in ignored} for each in server.requests]

    retries = rejects("Initech", Result.retry("names a rival"))
    guard = OutputGuard(retries, retry_settings={"temperature": 0.7})
    assert requests(0.1, Guards(output=guard)) == requests(0.1) + requests(0.7)


def assert_goes_on_from(chat, server, accepted, draft):
    """What the model reads in the next turn includes what the provider stored."""
    chat.ask("Please confirm")
    read = str(server.provider.context)
    assert draft not in read
    assert accepted in read


@pytest.mark.parametrize("provider", [OpenAIResponses])
@pytest.mark.parametrize(
    "guardrail",
    [
        PII(),
        rejects("kim@", Result.rewrite("Ask a colleague")),
        rejects("kim@", REPROMPT),
        rejects("kim@", Result.retry("names someone")),
        rejects("kim@"),
    ],
    ids=["redacted", "rewritten", "reprompted", "retried", "blocked"],
)
def test_a_stored_draft_is_not_continued(server, guardrail, wiring, mode):
    server.script("Hello", "Ask kim@example.com", "Ask us")
    llm = server.model(use_previous_response_id=True)
    chat = Chat(wiring, llm, Guards(output=OutputGuard(guardrail)), mode=mode)
    chat.ask("Hi")
    answer = chat.ask("Who do I ask?")
    assert_goes_on_from(chat, server, "Hello" if chat.blocked else answer.text, "kim@example.com")


@pytest.mark.parametrize("provider", [OpenAIResponses])
@pytest.mark.parametrize("wiring", GRAPHS)
def test_a_stored_draft_that_a_reviewer_edited_is_not_continued(server, wiring, mode):
    server.script(Reply("Refund of 900 approved", THOUGHT), "ok")
    guards = Guards(output=OutputGuard(rejects("900", Result.review("money"))))
    chat = Chat(wiring, server.model(use_previous_response_id=True), guards, mode=mode)
    chat.ask("Refund?")
    chat.send(Command(resume={"type": "edit", "text": "No refund"}))
    assert_goes_on_from(chat, server, "No refund", "900")


@pytest.mark.parametrize("provider", [Anthropic, Bedrock])
@pytest.mark.parametrize("wiring", [each for each in WIRINGS if each not in TAKE_NO_TOOLS])
def test_thinking_that_was_redacted_goes_back_as_it_was_signed(server, wiring, mode):
    thought = "These are the notes of kim@example.com, I think."
    server.script(Reply(thought=thought, call=CALL.call), "Done")
    guards = Guards(InputGuard(PII()), OutputGuard(PII()))
    chat = Chat(wiring, server.model(), guards, tools=[delete], mode=mode)
    chat.ask("Tidy up")
    assert thought in str(server.requests[-1])
    assert "kim@" not in str([chat.messages, chat.chunks])
    chat.ask("Thanks")
    assert thought in str(server.requests[-1])


@pytest.mark.parametrize("provider", [Anthropic])
def test_thinking_that_another_process_redacted_is_left_out(server):
    thought = {"type": "thinking", "thinking": "It is <EMAIL_ADDRESS>.", "signature": "unknown"}
    answer = AIMessage([thought, {"type": "text", "text": "Hello"}])
    server.script("Goodbye")
    assert OutputGuard(PII()).wrap(server.model()).invoke(["Hi", answer, "Bye"]).text == "Goodbye"
