"""A chat model that follows a script."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, UsageMetadata
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, InstanceOf, SkipValidation

_recording = threading.Lock()


@dataclass(frozen=True)
class ModelRequest:
    """One call that a `ScriptedModel` received.

    Args:
        messages: What the model was sent.
        settings: The call's keywords.

    Example:
        >>> model = ScriptedModel()
        >>> _ = model.invoke("Hello", temperature=0)
        >>> model.requests[0].text, model.requests[0].settings
        ('Hello', {'temperature': 0})
    """

    messages: list[BaseMessage]
    settings: dict[str, Any]
    """The call's keywords, such as `temperature`, `tools` and `stop`."""

    @property
    def text(self) -> str:
        """All that the model was told, tool arguments included, for `in` and `not in`."""
        parts = [str(message.text) for message in self.messages]
        calls = [call for each in self.messages for call in getattr(each, "tool_calls", ())]
        return "\n".join(parts + [json.dumps(call["args"], ensure_ascii=False) for call in calls])

    @property
    def tools(self) -> list[str]:
        """The names of the tools on offer."""
        return [tool["function"]["name"] for tool in self.settings.get("tools", ())]


Reply: TypeAlias = str | AIMessage | Exception | Callable[[ModelRequest], str | AIMessage]


class ScriptedModel(BaseChatModel):
    """Gives its replies in order, and then repeats the last. It streams, and reports usage.

    Args:
        replies: Each is text, an `AIMessage`, an exception to raise, or a function of the
            `ModelRequest`. `ScriptedModel.call` makes one that calls a tool.
        chunk_size: Characters in each streamed chunk.

    Raises:
        ValueError: For an empty script.
        TypeError: For a reply of any other type.

    Example:
        >>> model = ScriptedModel(["One.", "Two."])
        >>> [model.invoke("Count.").content for _ in range(3)]
        ['One.', 'Two.', 'Two.']
    """

    replies: SkipValidation[list[Reply]]
    chunk_size: int = Field(default=4, gt=0)
    requests: list[InstanceOf[ModelRequest]] = Field(default_factory=list, repr=False)
    """Every call so far."""

    def __init__(self, replies: Reply | Sequence[Reply] = "ok", **fields: Any) -> None:
        script = list(replies) if isinstance(replies, list | tuple) else [replies]
        if not script:
            raise ValueError("a ScriptedModel needs at least one reply")
        for reply in script:
            if not (isinstance(reply, str | AIMessage | Exception) or callable(reply)):
                raise TypeError(
                    "a reply is text, an AIMessage, an exception or a function, "
                    f"not {type(reply).__name__}"
                )
        fields["replies"] = script
        super().__init__(**fields)

    @staticmethod
    def call(tool: str, /, **args: Any) -> AIMessage:
        """A reply that calls `tool`.

        Args:
            tool: The tool's name.
            args: The call's arguments.

        Example:
            >>> model = ScriptedModel(ScriptedModel.call("search", query="refunds"))
            >>> model.invoke("Look it up.").tool_calls[0]["args"]
            {'query': 'refunds'}
        """
        return AIMessage("", tool_calls=[{"name": tool, "args": args, "id": None}])

    def reset(self) -> None:
        """Forget the requests, and begin the script again."""
        self.requests.clear()

    def bind_tools(
        self, tools: Sequence[Any], **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """Offer `tools`. They show in each `ModelRequest`, and do not change the script."""
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **kwargs)

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages, stop, kwargs))])

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        for chunk in self._chunks(self._reply(messages, stop, kwargs)):
            yield ChatGenerationChunk(message=chunk)

    def _reply(self, messages: list[BaseMessage], stop: Any, settings: dict[str, Any]) -> AIMessage:
        request = ModelRequest(list(messages), {**settings, "stop": stop} if stop else settings)
        with _recording:
            self.requests.append(request)
            number = len(self.requests)
        reply = self.replies[min(number, len(self.replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        if callable(reply):
            reply = reply(request)
        message = AIMessage(reply) if isinstance(reply, str) else reply.model_copy(deep=True)
        for index, call in enumerate(message.tool_calls):
            call["id"] = call["id"] or f"call_{number}_{index}"
        read, written = count_tokens_approximately(messages), count_tokens_approximately([message])
        message.usage_metadata = message.usage_metadata or UsageMetadata(
            input_tokens=read, output_tokens=written, total_tokens=read + written
        )
        message.response_metadata.setdefault("model_name", self._llm_type)
        return message

    def _chunks(self, message: AIMessage) -> Iterator[AIMessageChunk]:
        content = message.content
        for piece in self._pieces(content) if isinstance(content, str) else [content]:
            yield AIMessageChunk(content=piece, id=message.id)
        for index, call in enumerate(message.tool_calls):
            parts = [tool_call_chunk(name=call["name"], id=call["id"], args="", index=index)]
            pieces = self._pieces(json.dumps(call["args"], ensure_ascii=False))
            parts += [tool_call_chunk(args=piece, index=index) for piece in pieces]
            for part in parts:
                yield AIMessageChunk(content="", id=message.id, tool_call_chunks=[part])
        yield AIMessageChunk(
            content="",
            id=message.id,
            additional_kwargs=message.additional_kwargs,
            response_metadata=message.response_metadata,
            usage_metadata=message.usage_metadata,
            chunk_position="last",
        )

    def _pieces(self, text: str) -> list[str]:
        return [text[at : at + self.chunk_size] for at in range(0, len(text), self.chunk_size)]
