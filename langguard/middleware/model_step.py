"""One model step of an agent, under the output guard."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.middleware.types import ExtendedModelResponse
from langchain.agents.structured_output import StructuredOutputValidationError
from langchain_core.messages import BaseMessage, ToolCall, ToolMessage
from langgraph.types import Command

from langguard.core.answers.answer import Answer
from langguard.core.checks.checking import MISFIT
from langguard.core.run.scrub import without
from langguard.core.support.messages import as_json, calls_tools, text_of
from langguard.core.support.models import own_callbacks, uncached, with_settings
from langguard.core.support.shapes import Draft
from langguard.core.support.steps import Call, Steps
from langguard.core.verdict import Verdict
from langguard.graph.input_node import prompt_for_model
from langguard.graph.state import Update
from langguard.graph.turn import Turn
from langguard.host.parts import schemas_of
from langguard.policy.policy import Policy
from langguard.review.answers import decide
from langguard.review.review import Review
from langguard.runnables.structured import read
from langguard.tools.offering import offered

_ECHO = "Returning structured response: "


def respond(
    request: ModelRequest[Any], handler: Callable[[object], Call], turn: Turn, policy: Policy
) -> Steps[ExtendedModelResponse[Any]]:
    """Call the model through `handler` until its answer passes, or give a refusal.

    The guard listens through callbacks, so it does not matter which model other middleware picks.
    """
    system = [request.system_message] if request.system_message else []
    asked = [*system, *request.messages]
    prompt, refusal = yield from prompt_for_model(turn, asked, policy.fallback)
    if refusal is not None:
        return _response(refusal)
    answer = Answer(policy.output.rules, turn.request.replace(history=prompt))
    yield from answer.hide_prompt()
    prompt = list(answer.request.history)
    chain = answer.chain
    schemas = schemas_of(request.response_format)
    restores = answer.restores
    rules = policy.tool_rules
    tools = yield from offered(request.tools, rules.calls, rules.results, answer.request)
    if schemas and restores:
        answer.may_stream = False

    def write() -> Steps[Draft]:
        if answer.request.attempt > turn.retries:
            turn.retries = answer.request.attempt
            turn.progress("retrying")
        model, settings = with_settings(uncached(request.model), answer.settings)
        given = request.override(
            model=model,
            tools=list(tools),
            system_message=prompt[0] if system else None,  # type: ignore[arg-type]
            messages=answer.prompt()[len(system) :],  # type: ignore[arg-type]
            model_settings={**request.model_settings, **settings},
        )
        listens = bool(not chain.streams or turn.run_context.sinks)
        try:
            response = yield from answer.call_with_callbacks(
                lambda _: handler(given), own_callbacks(model), listens=listens
            )
        except StructuredOutputValidationError as error:  # a guardrail may yet mend the answer
            if not (chain.parsers or restores):
                raise
            response = ModelResponse([error.ai_message])
        draft = Draft(list(response.result), response.structured_response)
        if not draft.answers:
            raise TypeError("a model call must give an AIMessage")
        message: Any = draft.messages[draft.answers[-1]]
        draft.answer_call = next(
            (call for call in message.tool_calls if call["name"] in schemas), None
        )
        if answer.relay and not answer.relay.replies:
            answer.relay.count([message])
        if not chain.streams:
            turn.progress("checking")
        return draft

    review = Review.of(turn.config, "output") if chain.judges else None
    verdict = yield from decide(answer, write, review, lambda: turn.progress("review"))
    return (yield from _settled(answer, verdict, turn, schemas))


def _settled(
    answer: Answer, verdict: Verdict, turn: Turn, schemas: Mapping[str, object]
) -> Steps[ExtendedModelResponse[Any]]:
    """The step's response: the accepted draft with its structured value, or a refusal."""
    value = answer.draft.rest
    if verdict.ok and schemas:
        try:
            value = _structured(answer, verdict, schemas)
        except ValueError:
            verdict = verdict.stopped(MISFIT)
    if (refusal := (yield from turn.settle(answer, verdict))) is not None:
        return _response(refusal)
    messages = answer.draft.messages
    is_final = _ends_turn(answer.draft, has_structured_value=value is not None)
    update = turn.update("pass", "answered" if is_final else None, draft=None)
    if turn.entered.restorers is not None:  # the graph's entry restores it on the way out
        value = turn.run_context.conceal(value)
    return _response({**update, "messages": messages, "structured_response": value})


def _ends_turn(draft: Draft, *, has_structured_value: bool) -> bool:
    """Whether the agent stops after this draft, having no tool left to run."""
    last = draft.messages[draft.answers[-1]]
    if not calls_tools(last):
        return True
    answered = {each.tool_call_id for each in draft.messages if isinstance(each, ToolMessage)}
    calls: list[ToolCall] = getattr(last, "tool_calls", [])
    return has_structured_value and all(call["id"] in answered for call in calls)


def _response(update: Update) -> ExtendedModelResponse[Any]:
    response = ModelResponse(update.pop("messages"), update.pop("structured_response"))
    return ExtendedModelResponse(response, Command(update=update))


def _structured(answer: Answer, verdict: Verdict, schemas: Mapping[str, object]) -> object:
    """The response, read again from the checked text. Raises `ValueError` if that lost it."""
    draft = answer.draft
    call = draft.answer_call
    had_one = draft.rest is not None
    calls_other_tools = not call and calls_tools(verdict.message)
    is_unchanged = had_one and verdict.text == answer.text
    if calls_other_tools or is_unchanged:
        return draft.rest
    schema = schemas[call["name"]] if call else next(iter(schemas.values()))
    try:
        value = read(schema, verdict.text)
    except ValueError:
        if had_one or len(draft.messages) == 1:
            raise
        # The agent tells the model what is wrong, and asks again.
        draft.messages[1:] = [_without(each, answer.text) for each in draft.messages[1:]]
        return None
    if call:
        echo = f"{_ECHO}{as_json(answer.run_context.conceal(value))}"
        old = next(
            (m for m in draft.messages if getattr(m, "tool_call_id", "") == call["id"]), None
        )
        # LangChain's default result repeats the value. The user's own wording is kept.
        text = text_of(old) if old and had_one and not text_of(old).startswith(_ECHO) else echo
        new = ToolMessage(text, tool_call_id=call["id"], name=call["name"])
        draft.messages = [*(each for each in draft.messages if each is not old), new]
    return value


def _without(message: BaseMessage, quoted: str) -> BaseMessage:
    return message.model_copy(update={"content": without(text_of(message), [quoted], 8)})
