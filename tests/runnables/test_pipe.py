"""Every spelling of the pipe, and the guarded model."""

import pickle

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler, get_usage_metadata_callback
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.documents import Document
from langchain_core.exceptions import OutputParserException
from langchain_core.language_models import BaseChatModel, FakeListChatModel, FakeListLLM
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import ConfigurableField, RunnableLambda, RunnablePassthrough
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from openai import RateLimitError
from pydantic import BaseModel

from langguard import (
    InputBlocked,
    InputGuard,
    OutputBlocked,
    OutputGuard,
    ParsedOutput,
    Policy,
    Result,
    protect,
)
from langguard.guardrails import PII, Json
from langguard.testing import ScriptedModel, assert_no_leak
from tests.support.mock_openai import Reply, ToolCall
from tests.support.uses import EMAIL, outputs_of, rejects, sent

PROMPT = ChatPromptTemplate.from_template("{question}")
BEFORE = InputGuard(PII())
AFTER = OutputGuard(PII(), rejects("bad", Result.reprompt("was bad", "Be good.")))


class Answer(BaseModel):
    answer: str


@tool
def send(to: str) -> str:
    """Send a message."""
    return "sent"


def ask(text):
    return {"question": text}


SPELLINGS = {
    "plain": lambda llm: BEFORE | llm | AFTER,
    "prompt": lambda llm: ask | PROMPT | llm | AFTER,
    "guard, prompt": lambda llm: ask | BEFORE | PROMPT | llm | AFTER,
    "prompt, guard": lambda llm: ask | PROMPT | BEFORE | llm | AFTER,
    "tools": lambda llm: BEFORE | llm.bind_tools([send]) | AFTER,
    "config": lambda llm: BEFORE | llm.with_config(tags=["x"]) | AFTER,
    "retry": lambda llm: BEFORE | llm.bind_tools([send]).with_retry() | AFTER,
    "fallbacks": lambda llm: BEFORE | llm.with_fallbacks([llm]) | AFTER,
    "configurable": lambda llm: (
        BEFORE | llm.configurable_fields(temperature=ConfigurableField("heat")) | AFTER
    ),
    "parser before": lambda llm: ask | PROMPT | llm | StrOutputParser() | AFTER,
    "parser after": lambda llm: BEFORE | llm | AFTER | StrOutputParser(),
    "bracketed": lambda llm: ask | PROMPT | llm | (AFTER | StrOutputParser()),
    "nested": lambda llm: RunnablePassthrough() | (BEFORE | (ask | PROMPT | llm | AFTER)),
    "method": lambda llm: BEFORE.pipe(llm, AFTER),
    "wrap": lambda llm: AFTER.wrap(llm),
    "wrap, tools": lambda llm: AFTER.wrap(llm).bind_tools([send]),
    "wrap a chain": lambda llm: AFTER.wrap(ask | PROMPT | llm | StrOutputParser()),
    "wrap twice": lambda llm: OutputGuard(PII()).wrap(AFTER.wrap(llm)),
    "no model in sight": lambda llm: BEFORE | RunnableLambda(lambda x: llm.invoke(x)) | AFTER,
    "text added": lambda llm: AFTER.wrap(llm | (lambda message: message.text + "")),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_reprompts_and_redacts(llm, server, mode, spelling):
    server.reset(["bad", f"good {EMAIL}"])
    outputs = outputs_of(SPELLINGS[spelling](llm), "hi", mode)
    assert "".join(getattr(each, "content", each) for each in outputs) == "good <EMAIL_ADDRESS>"
    assert sent(server)[-1][1].endswith("Be good.")


@pytest.mark.parametrize("spelling", ["retry", "fallbacks"])
def test_a_models_own_retries_do_not_repeat_a_blocked_call(llm, server, spelling):
    server.reset(["bad"])
    with pytest.raises(OutputBlocked):
        SPELLINGS[spelling](llm).invoke("hi")
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    "wiring",
    [
        lambda llm: llm | AFTER,
        lambda llm: llm.bind_tools([send]) | (AFTER | StrOutputParser()),
        lambda llm: (PROMPT | llm).pipe(AFTER),
        lambda llm: PROMPT | llm | (lambda message: message.text + EMAIL) | AFTER,
        lambda llm: (llm | AFTER.with_config(tags=["x"])).invoke("hi"),
    ],
)
def test_wiring_that_would_leak_is_refused(llm, wiring):
    with pytest.raises(TypeError, match=r"output_guard\.wrap"):
        wiring(llm)


def test_batch(llm, server):
    server.reset(lambda body: body["messages"][0]["content"])
    results = (InputGuard(rejects("evil")) | llm | AFTER).batch(
        [EMAIL, "evil", "bad"], return_exceptions=True
    )
    assert [type(each) for each in results] == [AIMessage, InputBlocked, OutputBlocked]
    assert results[0].text == "<EMAIL_ADDRESS>"


@pytest.mark.parametrize("before_guard", [False, True])
def test_parsed_output(llm, server, mode, before_guard):
    server.reset(["no", f'{{"answer": "{EMAIL}"}}'])
    start = BEFORE | llm | StrOutputParser() if before_guard else BEFORE | llm
    chain = start | OutputGuard(Json(Answer), PII()) | ParsedOutput()
    assert outputs_of(chain, "hi", mode) == [Answer(answer="<EMAIL_ADDRESS>")]


@pytest.mark.parametrize("fallback", ['{"answer": "later"}', lambda _: Answer(answer="later")])
def test_a_fallback_keeps_the_contract(llm, server, fallback):
    server.reset(["no"])
    chain = BEFORE | llm | OutputGuard(Json(Answer), fallback=fallback) | ParsedOutput()
    assert chain.invoke("hi") == Answer(answer="later")


def test_an_input_fallback_passes_the_parsers(llm, server):
    chain = InputGuard(rejects("evil"), fallback="No.") | llm | AFTER | StrOutputParser()
    assert chain.invoke("evil") == "No."
    assert not server.requests


def test_parsed_output_says_when_there_is_no_value(llm):
    with pytest.raises(OutputParserException, match="Json"):
        (BEFORE | llm | AFTER | ParsedOutput()).invoke("hi")


@pytest.mark.parametrize("method", ["json_schema", "function_calling"])
def test_structured_output_is_judged_and_redacted(llm, server, mode, method):
    def reply(text):
        by_tool = Reply(tool_calls=[ToolCall("Answer", {"answer": text})])
        return f'{{"answer": "{text}"}}' if method == "json_schema" else by_tool

    server.reset([reply("bad"), reply(EMAIL)])
    chain = AFTER.wrap(llm).with_structured_output(Answer, method=method)
    assert outputs_of(chain, "hi", mode)[-1] == Answer(answer="<EMAIL_ADDRESS>")
    server.reset([reply("bad")])
    guard = OutputGuard(rejects("bad"), fallback='{"answer": "later"}')
    chain = guard.wrap(llm).with_structured_output(Answer, method=method)
    assert outputs_of(chain, "hi", mode)[-1] == Answer(answer="later")


def test_guardrails_see_the_documents_and_variables_that_passed_by(llm):
    seen = []
    guard = OutputGuard(lambda request: seen.append(request) or Result.success())
    retrieve = {"context": lambda _: [Document("five")], "question": RunnablePassthrough()}
    (retrieve | PROMPT | llm | guard).invoke("how long?")
    assert seen[0].documents == [Document("five")]
    assert seen[0].variables["question"] == seen[0].history[0].text == "how long?"


def test_a_text_model_and_a_function_keep_their_output_types():
    assert AFTER.wrap(FakeListLLM(responses=["bad", EMAIL])).invoke("hi") == "<EMAIL_ADDRESS>"
    assert AFTER.wrap(lambda _: Answer(answer=EMAIL)).invoke(1) == Answer(answer="<EMAIL_ADDRESS>")
    assert AFTER.invoke(EMAIL) == "<EMAIL_ADDRESS>"


def test_the_guarded_model_is_a_chat_model(llm, server):
    server.reset([Reply(tool_calls=[ToolCall("send", {"to": EMAIL})])])
    model = AFTER.wrap(llm)
    assert isinstance(model, BaseChatModel)
    message = model.bind_tools([send]).invoke("hi", stop=["\n"])
    assert message.tool_calls[0]["args"] == {"to": "<EMAIL_ADDRESS>"}
    assert server.requests[0].body["stop"] == ["\n"]


def test_configurable_reaches_the_hidden_model(llm, server):
    SPELLINGS["configurable"](llm).invoke("hi", {"configurable": {"heat": 0.25}})
    assert server.requests[0].body["temperature"] == 0.25


def test_a_provider_error_keeps_its_type_and_status(llm, server):
    server.reset([Reply("slow down", status=429)])
    with pytest.raises(RateLimitError, match="slow down") as caught:
        (BEFORE | llm | AFTER).invoke("hi")
    assert caught.value.response.status_code == 429


def test_a_models_own_callbacks_see_only_the_guarded_answer():
    class Tokens(BaseCallbackHandler):
        text = ""

        def on_llm_new_token(self, token, **kwargs):
            self.text += token

    model = FakeListChatModel(responses=[f"to {EMAIL}"], callbacks=[tokens := Tokens()])
    list((BEFORE | model | OutputGuard(PII())).stream("hi"))
    assert tokens.text == "to <EMAIL_ADDRESS>"


@pytest.mark.parametrize(("script", "calls"), [(["ok", "bad", "good"], 3), (["ok", "bad"], 4)])
def test_every_token_is_counted_once(use, mode, llm, server, script, calls):
    def judge(request):
        llm.invoke("judge this")
        return Result.success()

    server.reset(script)
    with get_usage_metadata_callback() as usage:
        use.ask("hi", InputGuard(judge), AFTER, mode)
    assert usage.usage_metadata["mock"]["total_tokens"] == 15 * calls


def test_traces_show_the_model_its_tools_and_each_verdict(use, server):
    class Trace(BaseCallbackHandler):
        def __init__(self):
            self.models, self.verdicts = [], []

        def on_chat_model_start(self, serialized, messages, *, metadata, **kwargs):
            self.models.append((metadata.get("ls_model_name"), kwargs["invocation_params"]))

        def on_custom_event(self, name, data, **kwargs):
            self.verdicts.append((data["stage"], data["guardrail"], data["outcome"]))

    server.reset(["bad", "good"])
    use.llm = use.llm.bind_tools([send])
    use.run(use.build(BEFORE, AFTER), EMAIL, config={"callbacks": [trace := Trace()]})
    name, parameters = trace.models[0]
    assert (name, parameters["tools"][0]["function"]["name"]) == ("mock", "send")
    expected = {("input", "pii", "rewrite"), ("output", "no_word", "reprompt")}
    assert expected <= set(trace.verdicts)


def test_a_pipe_can_be_pickled_and_drawn():
    chain = BEFORE | FakeListChatModel(responses=[EMAIL]) | OutputGuard(PII())
    assert pickle.loads(pickle.dumps(chain)).invoke("hi").text == "<EMAIL_ADDRESS>"
    assert "InputGuard" in chain.get_graph().draw_mermaid()


@pytest.mark.parametrize(
    "hidden", [AFTER.with_config(tags=["x"]), AFTER.with_retry(), {"a": AFTER}]
)
def test_a_guard_that_cannot_see_the_model_is_refused(llm, hidden):
    with pytest.raises(TypeError, match=r"output_guard\.wrap"):
        BEFORE | llm | hidden


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_a_guard_outside_a_memory_is_refused(llm):
    remembering = RunnableWithMessageHistory(llm, lambda _: InMemoryChatMessageHistory())
    with pytest.raises(TypeError, match="Put the guard inside"):
        BEFORE | remembering | AFTER
    with pytest.raises(TypeError, match="Put the guard inside"):
        AFTER.wrap(create_agent(llm, checkpointer=InMemorySaver()))


def test_an_answer_that_the_client_cannot_parse_is_reprompted(llm, server):
    server.reset(['{"other": 1}', '{"answer": "yes"}'])
    pipe = BEFORE | llm.with_structured_output(Answer) | OutputGuard(Json(Answer))
    assert pipe.invoke("hi") == Answer(answer="yes")
    assert "answer: Field required" in sent(server)[-1][1]
    server.reset(['{"other": 1}'])
    with pytest.raises(OutputBlocked):
        pipe.invoke("hi")


def test_an_input_fallback_has_the_shape_of_an_answer(llm):
    guard = InputGuard(rejects("evil", Result.fatal("evil")), fallback='{"answer": "no"}')
    parsed = guard | llm | OutputGuard(Json(Answer)) | ParsedOutput()
    assert parsed.invoke("evil") == Answer(answer="no")
    assert (guard | (llm | StrOutputParser()).with_retry()).invoke("evil") == '{"answer": "no"}'
    state = (guard | create_agent(llm)).invoke({"messages": [("user", "evil")]})
    assert state["messages"][-1].text == '{"answer": "no"}'


def test_a_retrieval_chain_is_judged_on_its_answer(llm, server):
    server.reset(["bad", f"ask {EMAIL}"])
    seen = []
    chain = RunnablePassthrough.assign(context=lambda _: [Document(f"bad {EMAIL}")]).assign(
        answer=PROMPT | llm | StrOutputParser()
    )
    guard = OutputGuard(lambda r: seen.extend(r.documents) or Result.success(), *AFTER.guardrails)
    assert guard.wrap(chain).invoke({"question": "who?"}) == {
        "question": "who?",
        "context": [Document("bad <EMAIL_ADDRESS>")],
        "answer": "ask <EMAIL_ADDRESS>",
    }
    assert seen


def test_a_wrapped_retriever_shows_only_what_is_kept(llm):
    guard = InputGuard(PII(), rejects("evil", Result.fatal("evil")))
    retriever = guard.wrap(lambda _: [Document(f"ask {EMAIL}"), Document("evil plan")])
    assert retriever.invoke("who?") == [Document("ask <EMAIL_ADDRESS>")]
    chain = {"question": retriever} | PROMPT | llm
    for secret in EMAIL, "evil plan":
        assert_no_leak(chain, "who?", secret)


def test_a_pipe_has_the_schema_and_options_of_its_steps(llm):
    model = llm.configurable_fields(temperature=ConfigurableField(id="heat"))
    pipe = BEFORE | PROMPT | model | AFTER
    assert pipe.get_input_jsonschema()["required"] == ["question"]
    assert [spec.id for spec in pipe.config_specs] == ["heat"]


def test_an_input_guard_in_the_output_guards_place_is_refused(llm, server):
    with pytest.raises(TypeError, match="end with an OutputGuard"):
        (BEFORE | llm | BEFORE).invoke("hi")
    assert not server.requests


@pytest.mark.parametrize("spell", [lambda *pair: pair, lambda r, c: {"role": r, "content": c}])
def test_a_history_beside_the_question_keeps_its_spelling(spell):
    def variables(address):
        return {"question": "And?", "history": [spell("user", address), spell("assistant", "Hi")]}

    assert InputGuard(PII()).invoke(variables("kim@example.com")) == variables("<EMAIL_ADDRESS>")


@pytest.mark.parametrize(
    "asked", ["hi", ("user", "hi"), {"role": "user", "content": "hi"}, ["hi"]], ids=repr
)
def test_a_wrapped_graph_is_reprompted_however_its_input_is_spelt(asked):
    state = AFTER.wrap(create_agent(ScriptedModel(["bad", "good"]))).invoke({"messages": asked})
    assert [each.text for each in state["messages"]] == ["hi", "good"]


@pytest.mark.parametrize("found", [[], [Document("Notes")]], ids=["nothing", "documents"])
def test_a_wrapped_retrieval_chain_keeps_its_shape(found):
    def chain(*replies):
        answer = PROMPT | ScriptedModel(list(replies)) | StrOutputParser()
        return RunnablePassthrough.assign(context=lambda _: found).assign(answer=answer)

    given, refusing = {"question": "hi"}, OutputGuard(rejects("bad"), fallback="No.")
    assert AFTER.wrap(chain("bad", "good")).invoke(given) == {
        **given,
        "context": found,
        "answer": "good",
    }
    assert refusing.wrap(chain("bad")).invoke(given) == {**given, "context": found, "answer": "No."}


@pytest.mark.parametrize("wiring", ["pipe", "protect"])
def test_an_input_fallback_is_parsed_as_structured_output_or_raises(wiring):
    def ask(fallback):
        guard, model = InputGuard(rejects("bad"), fallback=fallback), ScriptedModel("never")
        if wiring == "protect":
            return protect(model, Policy(guard)).with_structured_output(Answer).invoke("bad")
        return (guard | model.with_structured_output(Answer) | AFTER).invoke("bad")

    assert ask('{"answer": "No."}') == Answer(answer="No.")
    with pytest.raises(InputBlocked):
        ask("No.")
