"""Put a draft, or a tool call in it, before a reviewer."""

from collections.abc import Callable
from dataclasses import replace

from langchain_core.messages import AIMessage, ToolCall

from langguard.core.answers.answer import Answer
from langguard.core.answers.answer_rules import parse
from langguard.core.checks.checking import ChainCheck
from langguard.core.checks.tool_calls import ToolCalls, key_of
from langguard.core.redaction.editing import with_arguments
from langguard.core.support.shapes import Draft
from langguard.core.support.steps import Flow, Steps
from langguard.core.verdict import Verdict
from langguard.review.review import Review


def decide(
    answer: Answer,
    write: Callable[[], Flow[Draft]],
    review: Review | None,
    asking: Callable[[], None] = lambda: None,
) -> Flow[Verdict]:
    """Run `answer.loop`, and ask the reviewer when a guardrail wants one."""
    if review is None:
        return (yield from answer.loop(write))
    answer.verdict = yield from resume(answer, review)
    if answer.verdict is None:  # a worker that died here may have spent some of the budget
        answer.revise(attempt=max(answer.request.attempt, review.retries))

    def counted() -> Flow[Draft]:
        yield from review.keep_retries(answer.request.attempt)
        return (yield from write())

    def pause(verdict: Verdict) -> Steps[None]:
        asking()
        return ask(answer, verdict, review)

    verdict = yield from answer.loop(counted, pause)
    yield from review.keep_retries(0)
    return verdict


def ask(answer: Answer, verdict: Verdict, review: Review, **kept: object) -> Steps[None]:
    """Store the draft, and interrupt. This never returns."""
    yield from answer.end_calls()
    draft = answer.draft
    run_context = answer.run_context
    assert isinstance(verdict.message, AIMessage)
    if answer.request.shown is not None:  # this call's placeholders will mean nothing later
        verdict = yield from _restored(answer, verdict)
    assert isinstance(verdict.message, AIMessage)
    draft.messages[draft.answers[-1]] = answer.with_usage(verdict.message)
    parts = [draft.messages, draft.rest, draft.places, draft.answer_call]
    kept |= {"draft": run_context.conceal(parts), "attempt": answer.request.attempt}
    if answer.doubted_call:
        call, doubt = answer.doubted_call
        yield from review.ask_about_call(call, doubt, **kept)
    shown = {"text": verdict.text} if answer.rules.inline_review else {}
    yield from review.ask("output", verdict, shown, value=verdict.value, **kept)


def _restored(answer: Answer, verdict: Verdict) -> Steps[Verdict]:
    """`verdict`, with real values in its text and in its tool calls."""
    tags = answer.request.shown
    message = verdict.message
    assert tags is not None
    assert isinstance(message, AIMessage)
    if verdict.outcome == "review":  # a text that was stopped has had its placeholders put back
        request = answer.request.replace(text=verdict.text, message=message, value=verdict.value)
        restorers = answer.chain.subset(answer.chain.restorers)
        done = yield from ChainCheck(restorers, request, answer.draft.answer_call).conclude(
            quietly=True
        )
        verdict = replace(verdict, text=done.text, value=done.value)
        message = done.message if isinstance(done.message, AIMessage) else message
    for call in message.tool_calls:
        if (args := tags.restore(call["args"])) is not call["args"]:
            message = with_arguments(message, call["id"], args)
    return replace(verdict, message=message)


def resume(answer: Answer, review: Review) -> Steps[Verdict | None]:
    """The verdict of the reviewer that this task asked, on the draft that they were shown."""
    if (decided := (yield from review.pending())) is None:
        return None
    item = review.item
    chain = answer.chain
    run_context = answer.run_context
    answer.revise(attempt=item.get("attempt", run_context.audit.retries))
    answer.revise(history=answer.asked, shown=None)  # the stored draft has its values
    answer.take(Draft(*item["draft"]))
    message = answer.draft.messages[answer.draft.answers[-1]]
    call_id = item["question"].get("tool_call_id")
    if not (decided.ok or call_id):
        return decided
    request = answer.request.replace(text=answer.text, message=message, value=item.get("value"))
    # No guardrail changes what was approved, but for putting values back.
    checking = ChainCheck(chain.subset(chain.restorers), request, answer.draft.answer_call)
    if not call_id and decided.text != request.text:
        checking.rewrite(decided.text, (yield from parse(decided.text, chain.parsers)).value)
        yield from answer.update_copies_of_answer(checking, request.text, ())
    verdict = yield from checking.conclude()
    if verdict.ok and call_id and decided.ok:
        call = ToolCall(name=item["question"]["tool"], args=decided.value, id=call_id)
        run_context.part(ToolCalls).approved.add(key_of(call))
        verdict = replace(verdict, message=with_arguments(verdict.message, call_id, decided.value))  # type: ignore[arg-type]
    rejected = {call_id: decided} if call_id and not decided.ok else {}
    return (yield from answer.check_calls(verdict, rejected)) if verdict.ok else verdict
