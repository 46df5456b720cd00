"""Check what a turn begins with, and what a model is sent, for guard nodes and the middleware."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage
from langgraph.channels import LastValue

from langguard.core.answers.answer_rules import Fallback
from langguard.core.checks.guardrail_list import GuardrailList
from langguard.core.checks.tool_calls import fatal_call_in
from langguard.core.edges.disclosure import Disclosure
from langguard.core.edges.noting import Keeping
from langguard.core.inputs.history import History
from langguard.core.inputs.input_check import InputCheck
from langguard.core.inputs.prompts import PromptCheck
from langguard.core.redaction.editing import with_text
from langguard.core.run import trace
from langguard.core.run.context import RunContext
from langguard.core.support import shapes
from langguard.core.support.messages import (
    is_question,
    is_system,
    note_of,
    with_calls_closed,
    without_stray_refusals,
)
from langguard.core.support.steps import Steps
from langguard.core.verdict import Failure, Verdict
from langguard.graph.state import OWN_KEYS
from langguard.graph.transcript import Transcript, applied, changes, keyed
from langguard.graph.turn import Node, Turn
from langguard.review.review import Review
from langguard.runnables.input_guard import InputGuard

NOT_RUN = "this call did not finish, because the user sent a new message."
Update = dict[str, Any]


class InputGuardNode(Node):
    """Checks what the caller supplied. A blocked message leaves the state, and a refusal enters."""

    checks_input = True

    def __init__(self, guard: InputGuard) -> None:
        super().__init__("input", guard, InputGuard)

    def steps(self, state: Any, turn: Turn) -> Steps[Any]:
        question = Question(turn, self.guards_for(turn.config).input)
        if turn.task and not turn.task.is_alone_in_its_step("input"):
            raise TypeError(
                "input nodes cannot run side by side, or one could undo the other's block. Put "
                "them one after the other, or give one guard all the guardrails and parallel=True"
            )
        if not (turn.messages or question.keys or turn.resumes):
            raise ValueError(
                'the input guard found no question: pass {"messages": [...]}, or name the state '
                "key that holds it with InputGuard(..., variables=[...])"
            )
        return question.check()


def refused_input(verdict: Verdict) -> HumanMessage:
    """Stands in a checkpoint for an input that was blocked before it, so that a replay is too."""
    failures = [[each.guardrail, each.message, each.outcome] for each in verdict.failures]
    return HumanMessage("", response_metadata={"langguard": {"refused": failures}})


class Question:
    """The new input of a turn: its messages, and the other keys that the caller gave.

    Args:
        chain: The guardrails to run now, if not all of the guard's.
    """

    def __init__(self, turn: Turn, guard: InputGuard, chain: GuardrailList | None = None) -> None:
        self._turn, self._guard, self._chain = turn, guard, chain or guard.chain
        self._transcript = Transcript(turn)

    @property
    def keys(self) -> dict[str, Any]:
        """Input outside `messages`: what the caller gave, and the usual keys of a question."""
        turn = self._turn
        asked = turn.messages and turn.messages[-1].type != "ai"
        usual = self._guard.variables or (() if asked else shapes.QUESTION_KEYS)
        skipped = {"messages", *OWN_KEYS, *turn.entered.keep}
        names = (key for key in (*self._transcript.keys, *usual) if key not in skipped)
        return {key: value for key in names if holds_text(value := turn.state.get(key))}

    def check(self, node: str | None = None, *, may_pause: bool = True) -> Steps[Update]:
        """The node's update. A refusal is streamed in the name of `node`."""
        turn, names = self._turn, ",".join(each.name for each in self._chain.guardrails)
        turn.retries, asks = 0, may_pause and self._chain.judges
        yield from self._transcript.open()
        review = Review.of(turn.config, "input", names) if asks else None
        if review and (verdict := (yield from review.pending())) is not None:
            update = self._reviewed(review.item, verdict)
        else:
            verdict, update = yield from self._judged(review)
        yield from trace.catch_up(turn.config, turn.entered.announcements)
        after = update["messages"] if verdict.ok else (yield from self._transcript.if_blocked())
        turn.trust(after)
        if verdict.ok:
            turn.unanswered = self._transcript.unanswered(after)
            update |= {"failures": [], **turn.update("pass", unanswered=turn.unanswered)}
        else:
            update |= yield from turn.refuse(verdict, self._guard.fallback, node)
            after = [*after, *update["messages"]]
        after = with_calls_closed(after, NOT_RUN) if turn.open_record else after
        return update | {"messages": changes(turn.messages, after)}

    def _judged(self, review: Review | None) -> Steps[tuple[Verdict, Update]]:
        """The verdict, and an update. If it passes, that has all the messages of the thread."""
        turn, transcript, messages = self._turn, self._transcript, self._transcript.messages
        if refused := [f for each in messages[-1:] for f in note_of(each).get("refused", ())]:
            verdict = Verdict("block", "", failures=tuple(Failure(*each) for each in refused))
            return verdict if turn.entered.refused is None else turn.entered.refused, {}
        if turn.entered.originals and self._chain in turn.entered.chains:
            turn.run_context.audit.checks.clear()  # they are made again, on what the user wrote
            turn.entered.announcements.clear()
        request = turn.request.replace(history=(), attempt=0)
        checking = InputCheck(self._chain, request, self._guard.variables)
        checking.in_subgraph = bool(turn.task and turn.task.invocation.parent)
        supplied, own, keys = transcript.supplied, transcript.own, self.keys
        # An edit of an earlier message, if nothing comes after it, is the new question.
        end = max(supplied, default=len(messages) - 1) + 1
        trusted = set(range(end)).difference(supplied)
        given = [self._original(each.id, each) for each in messages[:end]]
        checked = yield from checking.messages(given, trusted, since=min(transcript.since, end - 1))
        history = [each for each in checked if each] if checking.new else []
        checking.request = request.replace(history=history)
        raw = {key: self._original(key, value) for key, value in keys.items()}
        cleaned = yield from checking.variables(raw, of_state=True, strict=False)
        turn.entered.redacted |= {id(each): each for each in checked if each}
        after = [
            own.get(key, now) if now is None or index in checking.failed else now
            for index, (key, now) in enumerate(zip(keyed(messages), checked, strict=False))
        ]
        # Other keys are judged here, but only `guard_graph` redacts them, before they are stored.
        update = {
            key: value
            for key, value in cleaned.items()
            if key in checking.asked or shapes.are_documents(keys[key])
            if self._is_plain(key) and value != keys[key]
        } | {"messages": [*filter(None, after), *messages[end:]]}
        if (verdict := checking.verdict).ok:
            return verdict, update
        if review and verdict.outcome == "review":  # a node that pauses writes nothing
            if turn.task and turn.state.get("status"):  # a graph that loops has its last turn's
                turn.task.write_before_pausing("status", None)
            yield from review.ask(
                "input",
                verdict,
                {"text": verdict.text},
                update=update | {"messages": changes(turn.messages, update["messages"])},
                doubted=next(iter(checking.failed_keys), None)
                or [*keyed(messages)][checking.doubted],
                new=[*transcript.not_own(turn.messages).values()],
            )
        at_fault = filter(self._is_plain, checking.failed_keys)
        return verdict, {key: _emptied(keys[key]) for key in at_fault}

    def _reviewed(self, item: dict[str, Any], verdict: Verdict) -> Update:
        turn, doubted, is_edited = self._turn, item["doubted"], verdict.text != item["text"]
        messages = applied(turn.messages, item["update"]["messages"])
        index = next((i for i, key in enumerate(keyed(messages)) if key == doubted), None)
        if not verdict.ok:
            return {doubted: ""} if index is None else {}
        if index is None:
            edit = {doubted: verdict.text} if is_edited else {}
            return {**item["update"], **edit, "messages": messages}
        messages[index] = with_text(messages[index], verdict.text) if is_edited else messages[index]
        History(self._chain, turn.request).remember_passed(*messages[: index + 1])
        return {**item["update"], "messages": messages}

    def _original(self, name: Any, value: Any) -> Any:
        """A judge that stands before a redactor is to see what the user wrote."""
        redacted, raw = self._turn.entered.originals.get(name, (None, None))
        return raw if redacted is not None and redacted == value else value

    def _is_plain(self, key: str) -> bool:
        channels = self._turn.task.invocation.channels if self._turn.task else {}
        return isinstance(channels.get(key), LastValue | None)


def prompt_for_model(
    turn: Turn, messages: Sequence[BaseMessage], fallback: Fallback | None
) -> Steps[tuple[list[BaseMessage], Update | None]]:
    """`messages` as a model may see them, or else the update that refuses to call it."""
    guards, seen = turn.input_guards, turn.entered.redacted
    for guard in guards if _came_with_the_resume(turn) else ():  # no input node runs then
        retries = turn.retries
        question = Question(turn, guard, keeping_values(guard.chain, turn.run_context))
        update = yield from question.check(may_pause=False)
        if update["status"] == "blocked":
            return [], update
        assert turn.task is not None
        turn.task.write("messages", edits := update["messages"])
        turn.retries, turn.messages = retries, applied(turn.messages, edits)
        messages = applied(messages, edits)
    turn.trust(turn.messages)
    result: list[Any] = without_stray_refusals(messages)
    unseen = [index for index, each in enumerate(result) if id(each) not in seen]
    verdict = fatal_call_in(turn.messages)
    for chain in (guard.chain for guard in guards if guard.chain.redactors and unseen):
        request = turn.request.replace(attempt=0, history=(), source="tool")
        checking = InputCheck(keeping_values(chain, turn.run_context), request)
        cleaned = yield from checking.for_model([result[index] for index in unseen])
        verdict = verdict if checking.verdict.ok else checking.verdict
        for index, message in zip(unseen, cleaned, strict=True):
            result[index] = message
        unseen = [index for index in unseen if result[index]]
    for chain in (guard.chain for guard in guards if guard.chain.keeping and verdict is None):
        # `update_state` and other middleware write messages that no input node has judged.
        brought = PromptCheck(chain, turn.request)
        places = [index for index, each in enumerate(result) if each and not is_system(each)]
        judged = yield from brought.messages([result[index] for index in places])
        for index, message in zip(places, judged, strict=True):
            result[index] = message
        verdict = brought.broken
    if verdict is not None:
        fallback = next(filter(None, [fallback, *(guard.fallback for guard in guards)]), None)
        return [], (yield from turn.refuse(verdict, fallback))
    seen |= {id(result[index]): result[index] for index in unseen}
    return [*filter(None, result)], None


def keeping_values(chain: GuardrailList, run_context: RunContext) -> GuardrailList:
    """`guard_graph`'s chain must leave values in the state, if the graph inside hides them."""
    if run_context.edges is None or chain.keeping is not None:
        return chain
    keeping = Keeping("input", run_context.edges.vault, Disclosure())
    return chain.subset(chain.guardrails, keeping=keeping)


def _came_with_the_resume(turn: Turn) -> bool:
    """Whether there is input that neither `guard_graph` nor an input node has seen."""
    if not turn.resumes or turn.entered.chains or turn.entered.has_passed:
        return False
    asked = [each.id for each in turn.messages if is_question(each)]
    return bool(turn.given) or turn.passed in asked[:-1]


def holds_text(value: Any) -> bool:
    return not isinstance(value, int | float | None)


def _emptied(value: Any) -> Any:
    return type(value)() if type(value) in (str, list, dict) else None
