"""Record a real model's attempts at JSON, and its answers to reprompts, for `json_repairs`.

python -m benchmarks.json_recording BASE_URL MODEL
"""

import itertools
import json
import sys
from pathlib import Path

from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, Field

from langguard.core.request import Request
from langguard.guardrails import Json

RECORDING = Path(__file__).parent / "data" / "json_answers.jsonl"


class Answer(BaseModel):
    answer: str
    confidence: float = Field(ge=0, le=1)


class Order(BaseModel):
    item: str
    quantity: int
    gift: bool


SCHEMAS = {"answer": Answer, "order": Order, "list": list[str]}
TASKS = {
    "answer": (
        "{input}\n{ask} with the keys answer (a string) and confidence (a number from 0 to 1).",
        ["Why is the sky blue?", "What is HTTP 404?", "How do I boil an egg?", "What is a VPN?"],
    ),
    "order": (
        "Order: {input}\n{ask} with the keys item (string), quantity (integer) and gift (boolean).",
        [
            "3 mugs as a gift",
            "a desk lamp for me",
            "12 pencils, no gift wrap",
            "two scarves, a gift",
        ],
    ),
    "list": (
        "Name three {input}.\n{ask}: an array of strings.",
        ["fruits", "rivers in Asia", "HTTP methods", "things to pack for a hike"],
    ),
}
ASKS = ["Reply in JSON", "Give me JSON", "Reply with only JSON", "Explain, then write JSON"]
SEED = 0


def main(base_url: str, model: str) -> None:
    llm = ChatOpenAI(
        model=model, base_url=base_url, api_key="none", temperature=0.7, max_tokens=160
    )
    with RECORDING.open("w", encoding="utf-8") as file:
        for ask, (name, (template, inputs)) in itertools.product(ASKS, TASKS.items()):
            for text in inputs:
                question = HumanMessage(template.format(input=text, ask=ask))
                replies = [llm.invoke([question], seed=SEED)]
                result = Json(SCHEMAS[name]).validate(Request(replies[0].text, replies[0]))
                if not result.ok:
                    turns = [question, replies[0], HumanMessage(result.instruction)]
                    replies.append(llm.invoke(turns, seed=SEED))
                attempts = [[r.text, r.response_metadata["finish_reason"]] for r in replies]
                print(json.dumps({"schema": name, "attempts": attempts}), file=file, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
