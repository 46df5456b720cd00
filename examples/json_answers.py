"""A chain whose answers always have the form `{answer, confidence}`.

python examples/json_answers.py                   a scripted model, offline
python examples/json_answers.py MODEL [BASE_URL]  any OpenAI-compatible model
"""

import os
import sys

from langchain_core.language_models import BaseChatModel, FakeListChatModel
from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, Field

from langguard import InputGuard, OutputGuard, ParsedOutput, Request, Result
from langguard.guardrails import Json, Length

SYSTEM = """You answer questions for an online shop. Orders ship in two days. Returns are free \
for 30 days. Reply in JSON with the keys answer (a string) and confidence (a number from 0 to 1)."""

# Each question, and what the scripted model says to it, call by call.
SCRIPT = {
    # Repair: the slips are mended here, with no second call.
    "When will my order ship?": [
        "Sure!\n```json\n{'answer': 'In two days.', confidence: \"0.9\",}\n```",
    ],
    # Reprompt: a cut-off answer is never completed by guessing.
    "Can I return a jacket?": [
        '{"answer": "Yes, returns are free for 3',
        '{"answer": "Yes, returns are free for 30 days.", "confidence": 0.95}',
    ],
    # Fallback: the retries run out.
    "Do you deliver to the moon?": [
        "Hmm, that is a hard one.",
        '{"answer": "Maybe.", "confidence": 7}',
        '{"answer": "Maybe.", "confidence": 0.1}',
    ],
}


class Answer(BaseModel):
    answer: str = Field(min_length=1)
    confidence: float = Field(ge=0, le=1)


HANDOVER = Answer(answer="Let me pass you to a colleague.", confidence=0)


def confident(request: Request) -> Result:
    """A business rule. It runs after `Json`, and so gets the parsed value."""
    if request.value.confidence < 0.3:
        return Result.failure("the model is unsure")
    return Result.success()


def choose_model(name: str | None = None, base_url: str | None = None) -> BaseChatModel:
    if name is None:
        return FakeListChatModel(responses=[text for texts in SCRIPT.values() for text in texts])
    key = os.environ.get("OPENAI_API_KEY", "none")
    return ChatOpenAI(model=name, base_url=base_url, api_key=key, max_tokens=200)


def main() -> None:
    prompt = ChatPromptTemplate([("system", SYSTEM), ("human", "{question}")])
    guard = OutputGuard(Json(Answer), confident, fallback=HANDOVER.model_dump_json())
    bot = InputGuard(Length(500)) | prompt | choose_model(*sys.argv[1:]) | guard | ParsedOutput()
    for question in SCRIPT:
        print(f"{question}\n  {bot.invoke({'question': question})!r}")


if __name__ == "__main__":
    main()
