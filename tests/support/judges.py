"""A chat model that keeps what it was asked."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class Judge(BaseChatModel):
    """Gives its verdicts in order, and repeats the last."""

    verdicts: list[str | AIMessage]
    calls: list = []  # noqa: RUF012

    def __init__(self, *verdicts, **options):
        super().__init__(verdicts=list(verdicts), **options)

    @property
    def _llm_type(self):
        return "judge"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        verdict = self.verdicts[min(len(self.calls), len(self.verdicts) - 1)]
        self.calls.append(messages)
        message = AIMessage(verdict) if isinstance(verdict, str) else verdict
        return ChatResult(generations=[ChatGeneration(message=message)])

    @property
    def case(self):
        return self.calls[-1][-1].text
