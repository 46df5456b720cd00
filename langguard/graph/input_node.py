"""Check what a turn begins with, and what a model is sent, for guard nodes and the middleware."""

from collections.abc import Mapping, Sequence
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
from langguard.graph.state import OWN_KEYS, Update
from langguard.graph.transcript import Transcript, applied, changes, keyed
from langguard.graph.turn import ChecksInput, Node, Turn
from langguard.review.review import Review
from langguard.runnables.input_guard import InputGuard

NOT_RUN = "this call did not finish, because the user sent a new message."


class InputGuardNode(Node, ChecksInput):
    """Checks what the caller supplied. A blocked message leaves the state, and a refusal enters.

    Follow it with `route_guard`. Wrap the graph in `guard_graph` to keep what is redacted out of
    the first checkpoint too.

    Args:
        guard: The guardrails to run on each turn's input.

    Raises:
        TypeError: If `guard` is no `InputGuard`, or two input nodes run in the same step.
        ValueError: If a run's input holds no question.

    Example:
        >>> from langgraph.graph import START, StateGraph
        >>> from langguard.graph import GuardState
        >>> from langguard.guardrails import PII
        >>> builder = StateGraph(GuardState).add_node("check", InputGuardNode(InputGuard(PII())))
        >>> graph = builder.add_edge(START, "check").compile()
        >>> graph.invoke({"messages": ["I am kim@example.com"]})["messages"][0].text
        'I am <EMAIL_ADDRESS>'
    """

    def __init__(self, guard: InputGuard) -> None:
        super().__init__("input", guard, InputGuard)

    def steps(self, state: object, turn: Turn) -> Steps[Update]:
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
    """What is checkpointed in place of a blocked input, so that a replay is blocked too."""
    failures = [[each.guardrail, each.message, each.outcome] for each in verdict.failures]
    return HumanMessage("", response_metadata={"langguard": {"refused": failures}})


class Question:
    """The new input of a turn: its messages, and the other keys that the caller gave.

    Args:
        chain: The guardrails to run now, if not all of the guard's.
    """

    def __init__(self, turn: Turn, guard: InputGuard, chain: GuardrailList | None = None) -> None:
        self._turn = turn
        self._guard = guard
        self._chain = chain or guard.chain
        self._transcript = Transcript(turn)

    @property
    def keys(self) -> dict[str, object]:
        """Input outside `messages`: what the caller gave, and the usual keys of a question."""
        turn = self._turn
        asks_in_messages = turn.messages and turn.messages[-1].type != "ai"
        usual = self._guard.variables or (() if asks_in_messages else shapes.QUESTION_KEYS)
        skipped = {"messages", *OWN_KEYS, *turn.entered.keep}
        names = (key for key in (*self._transcript.keys, *usual) if key not in skipped)
        return {key: value for key in names if holds_text(value := turn.state.get(key))}

    def check(self, node: str | None = None, *, may_pause: bool = True) -> Steps[Update]:
        """The node's update. A refusal is streamed in the name of `node`."""
        turn = self._turn
        turn.retries = 0
        yield from self._transcript.open()
        review = None
        if may_pause and self._chain.judges:
            names = ",".join(each.name for each in self._chain.guardrails)
            review = Review.of(turn.config, "input", names)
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
        if turn.open_record:  # the last turn may have stopped between a tool call and its result
            after = with_calls_closed(after, NOT_RUN)
        return update | {"messages": changes(turn.messages, after)}

    def _judged(self, review: Review | None) -> Steps[tuple[Verdict, Update]]:
        """The verdict, and an update. If it passes, that has all the messages of the thread."""
        turn = self._turn
        transcript = self._transcript
        messages = transcript.messages
        if (refused := self._refused_at_entry()) is not None:
            return refused, {}
        if turn.entered.originals and self._chain in turn.entered.chains:
            turn.run_context.audit.checks.clear()  # they are made again, on what the user wrote
            turn.entered.announcements.clear()
        request = turn.request.replace(history=(), attempt=0)
        checking = InputCheck(self._chain, request, self._guard.variables)
        checking.in_subgraph = bool(turn.task and turn.task.invocation.parent)
        supplied = transcript.supplied
        keys = self.keys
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
            transcript.own.get(key, now) if now is None or index in checking.failed else now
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
        if review and verdict.outcome == "review":
            yield from self._ask_reviewer(review, verdict, checking, update)
        at_fault = filter(self._is_plain, checking.failed_keys)
        return verdict, {key: _emptied(keys[key]) for key in at_fault}

    def _refused_at_entry(self) -> Verdict | None:
        """The verdict of `guard_graph`, if the last message stands for an input that it blocked."""
        messages = self._transcript.messages
        refused = note_of(messages[-1]).get("refused") if messages else None
        if not refused:
            return None
        if self._turn.entered.refused is not None:
            return self._turn.entered.refused
        return Verdict("block", "", failures=tuple(Failure(*each) for each in refused))

    def _ask_reviewer(
        self, review: Review, verdict: Verdict, checking: InputCheck, update: Update
    ) -> Steps[None]:
        """Pause the graph. A node that pauses writes nothing, so the review stores `update`."""
        turn = self._turn
        if turn.task and turn.state.get("status"):  # in a graph that loops, that of the last turn
            turn.task.write_before_pausing("status", None)
        doubted_key = next(iter(checking.failed_keys), None)
        yield from review.ask(
            "input",
            verdict,
            {"text": verdict.text},
            update=update | {"messages": changes(turn.messages, update["messages"])},
            doubted=doubted_key or [*keyed(self._transcript.messages)][checking.doubted],
            new=[*self._transcript.not_own(turn.messages).values()],
        )

    def _reviewed(self, item: Mapping[str, Any], verdict: Verdict) -> Update:
        """The update that `_ask_reviewer` stored in `item`, as the reviewer's verdict leaves it."""
        doubted = item["doubted"]  # the key of a message, or else of the state
        is_edited = verdict.text != item["text"]
        messages = applied(self._turn.messages, item["update"]["messages"])
        index = next((i for i, key in enumerate(keyed(messages)) if key == doubted), None)
        if not verdict.ok:
            return {doubted: ""} if index is None else {}
        if index is None:
            edit = {doubted: verdict.text} if is_edited else {}
            return {**item["update"], **edit, "messages": messages}
        if is_edited:
            messages[index] = with_text(messages[index], verdict.text)
        History(self._chain, self._turn.request).remember_passed(*messages[: index + 1])
        return {**item["update"], "messages": messages}

    def _original(self, name: str | None, value: object) -> Any:
        """`value` before `guard_graph` redacted it, for guardrails listed before the redactors."""
        redacted, raw = self._turn.entered.originals.get(name, (None, None))
        return raw if redacted is not None and redacted == value else value

    def _is_plain(self, key: str) -> bool:
        """Whether a write to this key replaces its value, with no reducer."""
        channels = self._turn.task.invocation.channels if self._turn.task else {}
        return isinstance(channels.get(key), LastValue | None)


def prompt_for_model(
    turn: Turn, messages: Sequence[BaseMessage], fallback: Fallback | None
) -> Steps[tuple[list[BaseMessage], Update | None]]:
    """`messages` as a model may see them, or else the update that refuses to call it."""
    guards = turn.input_guards
    if _came_with_the_resume(turn):  # a resumed run skips its input node
        for guard in guards:
            retries = turn.retries
            question = Question(turn, guard, keeping_values(guard.chain, turn.run_context))
            update = yield from question.check(may_pause=False)
            if update["status"] == "blocked":
                return [], update
            edits = update["messages"]
            assert turn.task is not None
            turn.task.write("messages", edits)
            turn.retries = retries
            turn.messages = applied(turn.messages, edits)
            messages = applied(messages, edits)
    turn.trust(turn.messages)

    prompt = _Prompt(turn, messages)
    for guard in guards:
        yield from prompt.redact(guard.chain)
    for guard in guards:
        yield from prompt.judge(guard.chain)
    if prompt.blocked is not None:
        fallback = next(filter(None, [fallback, *(guard.fallback for guard in guards)]), None)
        return [], (yield from turn.refuse(prompt.blocked, fallback))
    return prompt.accepted(), None


class _Prompt:
    """The messages for one model call, while the input guards redact or drop each of them."""

    def __init__(self, turn: Turn, messages: Sequence[BaseMessage]) -> None:
        self._turn = turn
        self._messages = dict(enumerate(without_stray_refusals(messages)))
        redacted = turn.entered.redacted
        self._unseen = [i for i, each in self._messages.items() if id(each) not in redacted]
        self.blocked = fatal_call_in(turn.messages)

    def redact(self, chain: GuardrailList) -> Steps[None]:
        """Redact the messages that this request has not redacted yet."""
        if not (chain.redactors and self._unseen):
            return
        request = self._turn.request.replace(attempt=0, history=(), source="tool")
        checking = InputCheck(keeping_values(chain, self._turn.run_context), request)
        cleaned = yield from checking.for_model([self._messages[i] for i in self._unseen])
        if not checking.verdict.ok:
            self.blocked = checking.verdict
        self._replace(self._unseen, cleaned)
        self._unseen = [index for index in self._unseen if index in self._messages]

    def judge(self, chain: GuardrailList) -> Steps[None]:
        """Check what `update_state` and other middleware wrote, which no input node has seen."""
        if not chain.keeping or self.blocked is not None:
            return
        checking = PromptCheck(chain, self._turn.request)
        places = [index for index, each in self._messages.items() if not is_system(each)]
        judged = yield from checking.messages([self._messages[index] for index in places])
        self._replace(places, judged)
        self.blocked = checking.broken

    def accepted(self) -> list[BaseMessage]:
        """The messages to send, which the request's later model calls need not redact again."""
        new = (self._messages[index] for index in self._unseen if index in self._messages)
        self._turn.entered.redacted |= {id(each): each for each in new}
        return [*self._messages.values()]

    def _replace(self, places: list[int], messages: Sequence[BaseMessage | None]) -> None:
        for index, message in zip(places, messages, strict=True):
            if message is None:
                del self._messages[index]
            else:
                self._messages[index] = message


def keeping_values(chain: GuardrailList, run_context: RunContext) -> GuardrailList:
    """`chain`, made to leave real values in the state if this request hides them at its edges."""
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


def holds_text(value: object) -> bool:
    """Whether `value` could hold text. Numbers and `None` cannot."""
    return not isinstance(value, int | float | None)


def _emptied(value: object) -> object:
    return type(value)() if type(value) in (str, list, dict) else None
