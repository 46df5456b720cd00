"""Run a user's model call out of sight, and announce it again with only what may be seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, LLMResult
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs

from langguard.core import trace
from langguard.core.chain import Chain, redact
from langguard.core.hidden import hide
from langguard.core.live import Live
from langguard.core.messages import as_json, safe_metadata, text_of
from langguard.core.request import Request
from langguard.core.run import Run
from langguard.core.scrub import is_interrupt
from langguard.core.steps import Abandoned, Call, Steps, adrive, drive


@dataclass
class _ModelCall:
    manager: Any = None
    live: Live | None = None
    tokens: list[str] = field(default_factory=list)
    id: str | None = None


class Relay:
    """One attempt. Under redactors its tokens go out live; otherwise only its usage does."""

    def __init__(
        self,
        chain: Chain,
        request: Request,
        run: Run,
        *,
        live: bool,
        callbacks: Sequence[BaseCallbackHandler] = (),
    ) -> None:
        self.chain, self.request, self.run, self.live = chain, request, run, live
        self.config = request.config
        if callbacks:
            self.config = merge_configs(self.config, {"callbacks": list(callbacks)})
        self._heard = trace.listening(self.config)
        self._over = False
        self._calls: dict[UUID, _ModelCall] = {}
        self.prompt: list[BaseMessage] | None = None
        """What the last model call was sent."""
        self.replies: list[AIMessage] = []

    def call(
        self,
        make: Callable[[RunnableConfig], Call],
        rejected: Sequence[str] = (),
        *,
        observe: bool = True,
    ) -> Steps[Any]:
        """Make the call that `make` builds from the hidden config.

        Without `observe`, the model runs with no handler, and faster, unless someone listens.
        """
        handlers: list[BaseCallbackHandler] = []
        hidden, context = hide(self.request.config, handlers)
        run, arun, *_ = make(hidden)
        wants_tokens = self.live and any(
            hasattr(h, "tap_output_iter") for h in trace.handlers_of(self.config)
        )

        def under(handler: type[_Handler], work: Callable[[], Any]) -> Any:
            if observe or self._heard:
                handlers.append(handler(self, wants_tokens))
            return work()

        try:
            return (
                yield Call(
                    run and partial(under, _Handler, run),
                    arun and partial(under, _AsyncHandler, arun),
                    context=context,
                )
            )
        except Exception as caught:
            if is_interrupt(caught):
                raise
            error = caught
        finally:
            self._over = True
            self.run.count(self.replies)
        texts = [*rejected, *self.written()]
        raise (yield from self.chain.scrub(error, texts, self.request, self.run))

    def showed(self, message: AIMessage) -> AIMessage | None:
        """`message` under the id with which its text went out, or `None` if it did not."""
        for reply in reversed(self.replies if self.live else ()):
            if text_of(reply) == text_of(message) and message.id in (None, reply.id):
                return message if message.id else message.model_copy(update={"id": reply.id})
        return None

    def start(
        self, run_id: UUID, serialized: Any, messages: list[BaseMessage], **details: Any
    ) -> Steps[None]:
        first = not self._calls and not self.request.attempt
        self.prompt, self._calls[run_id] = messages, (call := _ModelCall())
        if not self._heard:
            return
        tags = [*(details.pop("tags") or ()), *([] if self.live else [trace.NO_STREAM])]
        metadata = {**self.config["metadata"], **(details.pop("metadata") or {})}
        config: RunnableConfig = {**self.config, "tags": tags, "metadata": metadata}
        # Any later prompt may quote a draft.
        shown = messages if first else list(self.request.history)
        (call.manager,) = yield trace.start(
            config, "on_chat_model_start", serialized, [shown], run_id=run_id, **details
        )
        if self.live:
            call.live = yield from Live.open(self.chain, self.request, self.run)

    def token(self, run_id: UUID, chunk: Any) -> Steps[None]:
        if self._over:  # cancelled, and only this can stop a model on a thread
            raise Abandoned
        call = self._calls.get(run_id)
        if call is not None and isinstance(chunk, ChatGenerationChunk):
            call.tokens.append(chunk.text)
            call.id = chunk.message.id
            if call.live is not None:
                yield from self._send(call, (yield from call.live.step(chunk.message)))

    def end(self, run_id: UUID, response: LLMResult) -> Steps[None]:
        generation = next((each[0] for each in response.generations if each), None)
        call = self._calls.get(run_id)
        if call is None or not isinstance(generation, ChatGeneration):
            return
        message: Any = generation.message
        self.replies.append(message)
        if call.manager is None:
            return
        shown = trace.emptied(message)
        if call.live is not None:
            if call.tokens:
                last = AIMessageChunk(content="", id=call.id, chunk_position="last")
                yield from self._send(call, [*(yield from call.live.step(None)), last])
            shown.id = message.id
            if not call.live.stopped and len(text_of(message)) <= self.chain.max_chars:
                shown = (yield from self._redacted(message)) or shown
        yield trace.tell(call.manager, "on_llm_end", trace.result_of(shown))

    def error(self, run_id: UUID, error: BaseException) -> Steps[None]:
        if (call := self._calls.get(run_id)) and call.manager is not None:
            # Only the type: the user's code may yet catch the error, so it must stay as it is.
            shown = RuntimeError(f"the model call raised {type(error).__name__}")
            yield trace.tell(
                call.manager, "on_llm_error", shown, response=LLMResult(generations=[])
            )

    def _send(self, call: _ModelCall, pieces: Sequence[AIMessageChunk]) -> Steps[None]:
        for piece in pieces:
            chunk = ChatGenerationChunk(message=piece)
            yield trace.tell(call.manager, "on_llm_new_token", piece.content, chunk=chunk)

    def _redacted(self, message: AIMessage) -> Steps[AIMessage | None]:
        message = message.model_copy(
            update={"response_metadata": safe_metadata(message.response_metadata)}
        )
        try:
            for redactor in self.chain.redactors:
                message, _ = yield from redact(
                    redactor, message, len(text_of(message)), self.request, self.run
                )
        except Exception:  # the check of the draft meets the same error, and reports it
            return None
        return message

    def written(self) -> list[str]:
        """All that the models have written so far."""
        texts = ["".join(call.tokens) for call in self._calls.values()]
        for reply in self.replies:
            texts += [text_of(reply), *(as_json(call["args"]) for call in reply.tool_calls)]
        return texts


class _Handler(BaseCallbackHandler):
    run_inline = True

    def __init__(self, relay: Relay, wants_tokens: bool) -> None:
        self.relay = relay
        if wants_tokens:  # LangChain streams a model for any handler that has these two
            self.tap_output_iter = self.tap_output_aiter = lambda run_id, output: output

    def _drive(self, steps: Steps[None]) -> Any:
        return drive(steps)

    def on_chat_model_start(
        self,
        serialized: Any,
        messages: Any,
        *,
        run_id: UUID,
        parent_run_id: Any = None,
        **kwargs: Any,
    ) -> Any:
        return self._drive(self.relay.start(run_id, serialized, messages[0], **kwargs))

    def on_llm_new_token(
        self, token: Any, *, run_id: UUID, chunk: Any = None, **kwargs: Any
    ) -> Any:
        return self._drive(self.relay.token(run_id, chunk))

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> Any:
        return self._drive(self.relay.end(run_id, response))

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> Any:
        return self._drive(self.relay.error(run_id, error))


def _awaited(name: str) -> Callable[..., Any]:
    async def handle(self: _Handler, *args: Any, **kwargs: Any) -> None:
        await adrive(getattr(_Handler, name)(self, *args, **kwargs))

    return handle


class _AsyncHandler(_Handler):
    """LangChain awaits only the methods that are coroutine functions."""

    def _drive(self, steps: Steps[None]) -> Any:
        return steps

    on_chat_model_start = _awaited("on_chat_model_start")
    on_llm_new_token = _awaited("on_llm_new_token")
    on_llm_end = _awaited("on_llm_end")
    on_llm_error = _awaited("on_llm_error")
