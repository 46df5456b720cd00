"""Stream a held answer once it is accepted."""

from collections.abc import Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableConfig

from langguard.core import trace
from langguard.core.messages import as_chunk
from langguard.core.steps import Call, Steps


class AcceptedAnswer(BaseChatModel):
    """Says one message, so that every kind of stream gets it the way that it gets a model's."""

    message: AIMessage

    @property
    def _llm_type(self) -> str:
        return "langguard"

    def _generate(self, *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self.message)])

    def _stream(self, *args: Any, **kwargs: Any) -> Iterator[ChatGenerationChunk]:
        yield ChatGenerationChunk(message=as_chunk(self.message, chunk_position="last"))


def replay(message: AIMessage, config: RunnableConfig, node: str | None) -> Steps[AIMessage]:
    """Announce `message` as coming from `node`. Its tokens were counted when it was written."""
    if trace.listening(config):
        said = message.model_copy(update={"usage_metadata": None})
        metadata = {**config["metadata"], **({"langgraph_node": node} if node else {})}
        model = AcceptedAnswer(message=said, cache=False, output_version=None)
        said = yield Call.method(model, "invoke", [], {**config, "metadata": metadata})
        # LangChain renews ids of its own making, and LangGraph would send an unseen id again.
        return message.model_copy(update={"id": said.id})
    return message
