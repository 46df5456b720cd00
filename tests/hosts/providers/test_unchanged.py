"""When a guard finds nothing, the requests and the messages are those without the guard."""

import re

import pytest
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.tools import tool
from pydantic import BaseModel

from langguard import InputGuard, OutputGuard
from langguard.guardrails import PII, Secrets
from tests.hosts.providers.formats import PROVIDERS, Gemini, OpenAIResponses
from tests.hosts.providers.server import Reply
from tests.hosts.wirings import TAKE_NO_TOOLS, Chat, Guards, agent, outputs_of, pipe, wrap
from tests.support.uses import rejects

THOUGHT = "The atlas will know."
CITED = Reply("它在法国. It is Paris, I read.", THOUGHT, cited="Paris")


@tool
def look_up(place: str) -> str:
    """Find a place in the atlas."""
    return "Paris is the capital."


class Answer(BaseModel):
    """The answer."""

    city: str


def quiet_guards(held):
    """Redactors let an answer stream, and a judge holds it."""
    judges = [rejects("Initech")] if held else []
    before = InputGuard(PII(), *judges)
    return Guards(before, OutputGuard(Secrets(), PII(), *judges), tool_results=before)


def leaves(value, path=""):
    """Each value with its path, without the ids that LangChain makes up."""
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude={"id"}, warnings=False)
    if value and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}/{key}")
    else:
        yield re.sub(r"\w{8}(-\w{4}){3}-\w{12}", "", f"{path} = {value!r}")


def assert_unchanged(server, replies, talk, held):
    """`talk(guards)` holds a conversation, and returns what came of it."""

    def outcome(guards):
        server.script(*replies)
        return set(leaves({"returned": talk(guards), "requests": server.requests}))

    plain, guarded = outcome(None), outcome(quiet_guards(held))
    assert plain == guarded, f"lost {sorted(plain - guarded)}, gained {sorted(guarded - plain)}"


def assert_same_conversation(server, llm, wiring, mode, held):
    tools = [] if wiring in TAKE_NO_TOOLS else [look_up]
    call = Reply("Let me look", THOUGHT, ("look_up", {"place": "the capital of France"}))
    replies = [*[call] * len(tools), CITED, "You are welcome"]

    def talk(guards):
        chat = Chat(wiring, llm, guards, tools=tools, mode=mode)
        answers = [chat.ask("Which is the capital?"), chat.ask("Thank you")]
        assert [answer.text for answer in answers] == [CITED.text, "You are welcome"]
        return [chat.messages, "".join(chunk.text for chunk in chat.chunks)]

    assert_unchanged(server, replies, talk, held)


@pytest.mark.parametrize(
    ("mode", "held"), [("invoke", False), ("stream", False), ("ainvoke", True), ("astream", True)]
)
def test_turns_with_tools_reasoning_and_citations(server, wiring, mode, held):
    assert_same_conversation(server, server.model(), wiring, mode, held)


@pytest.mark.parametrize("wiring", [pipe, agent])
def test_standard_content_blocks(server, wiring, mode):
    assert_same_conversation(server, server.model(output_version="v1"), wiring, mode, held=False)


@pytest.mark.parametrize("provider", [OpenAIResponses])
def test_a_conversation_that_the_provider_stores(server, wiring, mode):
    llm = server.model(use_previous_response_id=True)
    assert_same_conversation(server, llm, wiring, mode, held=False)
    assert len(server.requests[-1]["input"]) == 1


def structured(request):
    if request.get("tools") or request.get("toolConfig"):
        return Reply(thought=THOUGHT, call=("Answer", {"city": "Paris"}))
    return Reply('{"city":  "Paris"}', THOUGHT)


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
@pytest.mark.parametrize("method", ["function_calling", "json_schema"])
@pytest.mark.parametrize("wiring", [pipe, wrap])
def test_structured_output(server, wiring, method, mode):
    llm = server.model(thinks=False)

    def talk(guards):
        model = guards.output.wrap(llm) if guards and wiring is wrap else llm
        chain = model.with_structured_output(Answer, method=method)
        if guards:
            chain = guards.input | chain if wiring is wrap else pipe(chain, [], guards)
        assert outputs_of(chain, "Which city?", mode, {})[-1] == Answer(city="Paris")

    assert_unchanged(server, [structured], talk, held=False)


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
def test_an_agents_structured_response(server, strategy, mode):
    llm = server.model(thinks=False)

    def talk(guards):
        chat = Chat(agent, llm, guards, mode=mode, response_format=strategy(Answer))
        chat.ask("Which city?")
        chat.ask("Are you sure?")
        assert chat.state["structured_response"] == Answer(city="Paris")
        return chat.messages

    assert_unchanged(server, [structured], talk, held=False)


@pytest.mark.parametrize("wiring", [pipe, agent])
@pytest.mark.parametrize(
    ("provider", "ending"),
    [*((each, each.endings[-1]) for each in PROVIDERS), (Gemini, "blocked prompt")],
)
def test_an_early_ending_keeps_its_reason(server, ending, wiring, mode):
    def talk(guards):
        return Chat(wiring, server.model(), guards, mode=mode).ask("Which city?")

    assert_unchanged(server, [Reply("It is", ending=ending)], talk, held=False)
