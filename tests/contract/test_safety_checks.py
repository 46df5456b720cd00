"""Small checks in the engine, each of which alone stands between a caller and a leak."""

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.types import Command

from langguard import InputGuard, OutputGuard, Result, ToolGuard, protect
from langguard.guardrails import PII, Keywords, Restore, Vault
from langguard.testing import ScriptedModel
from tests.contract.app import CARD, KIM, App, Mail, ask, call, echo, everywhere, thread, with_tools
from tests.support.uses import rejects


def test_a_verdict_on_history_holds_only_for_the_same_caller():
    def for_staff(request):
        is_staff = request.config["configurable"]["role"] == "staff"
        return (
            Result.success() if is_staff or "salaries" not in request.text else Result.failure("no")
        )

    guard = InputGuard(for_staff)
    history = [HumanMessage("List the salaries."), AIMessage("Shall I?"), HumanMessage("Yes.")]
    assert "salaries" in str(guard.invoke(history, {"configurable": {"role": "staff"}}))
    assert "salaries" not in str(guard.invoke(history, {"configurable": {"role": "guest"}}))


@everywhere
def test_one_approval_does_not_release_two_doubtful_texts(wiring):
    app = App(wiring, input=[rejects("doubtful", Result.review("read it"))], fallback="No.")
    turn = app.say("Another doubtful text.", after=[HumanMessage("A doubtful text.")])
    assert "__interrupt__" not in turn.state
    assert (turn.text, app.model.requests) == ("No.", [])
    assert "__interrupt__" in app.say("A doubtful text.", at=thread("2")).state


def test_a_command_whose_result_is_withheld_updates_nothing_else():
    @tool
    def fetch() -> Command:
        """Fetch the page."""
        result = ToolMessage("A forbidden page.", tool_call_id="1")
        return Command(update={"messages": [result], "page": result.text}, goto="publish")

    guarded = ToolGuard().wrap(fetch, results=InputGuard(Keywords(["forbidden"])))
    command = guarded.invoke({**call("fetch").tool_calls[0], "id": "1"})
    assert command.update["messages"][0].status == "error"
    assert (list(command.update), command.goto) == (["messages"], ())


def test_a_pipe_in_a_tool_does_not_take_a_models_words_for_the_users():
    def delegate(task: str) -> str:
        """Hand a task on."""
        answers.append(pipe.invoke(task).text)
        return "Done."

    answers, vault = [], Vault()
    restoring = OutputGuard(Restore(vault, typed_only=True))
    pipe = InputGuard(PII(vault=vault)) | ScriptedModel(echo) | restoring
    delegate(KIM)
    model = ScriptedModel([call("delegate", task=KIM), "Done."])
    create_agent(model, [ToolGuard().wrap(tool(delegate))]).invoke(ask("Hand it on."))
    assert answers == [KIM, "<EMAIL_ADDRESS_1>"]


def test_a_protected_model_in_a_tool_does_not_take_a_models_words_for_the_users():
    def delegate(task: str) -> str:
        """Hand a task on."""
        answers.append(protect(ScriptedModel(echo)).invoke(task).text)
        return "Done."

    answers = []
    delegate(CARD)
    model = ScriptedModel([call("delegate", task=CARD), "Done."])
    create_agent(model, [ToolGuard().wrap(tool(delegate))]).invoke(ask("Hand it on."))
    assert answers == [CARD, "<CREDIT_CARD_1>"]


@with_tools
@pytest.mark.parametrize("guard", [lambda agent: agent, protect], ids=["plain", "protected"])
def test_a_sub_agent_does_not_take_a_models_words_for_the_users(wiring, guard):
    def delegate(task: str) -> str:
        """Hand a task on."""
        return helper.invoke(ask(task))["messages"][-1].text

    model = ScriptedModel(echo)
    helper = guard(create_agent(model))
    app = App(wiring, tools=[*Mail(f"On file: {CARD}").tools, delegate])
    turn = app.say("Hand it on.", call("read"), call("delegate", task="<CREDIT_CARD_1>"), echo)
    assert model.requests[0].text == "<CREDIT_CARD_1>"
    assert app.seen_by(CARD, turn) == set()
