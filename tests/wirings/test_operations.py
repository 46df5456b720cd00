"""What a service that runs for months needs of its guards."""

import gc
import json
import logging
import os
import subprocess
import sys
import traceback

import pytest

from langguard import InputBlocked, InputGuard, Result
from langguard.guardrails import PII, PromptInjection, Secrets
from tests.support.uses import EMAIL, rejects

WATCHED = """
import json, os, sys
opened = []
def watch(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        os._exit(9)
    if event == "open" and "detectors" in str(args[0]) and ".py" not in str(args[0]):
        opened.append(str(args[0]))
sys.addaudithook(watch)

from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langguard.graph import create_guarded_graph
from langguard.testing import ScriptedModel

retriever = RunnableLambda(lambda _: [Document("Dr. Kim Lee is at kim@example.co.uk.")])
loads = []
for _ in range(2):
    graph = create_guarded_graph(ScriptedModel("Ask kim@example.co.uk."), retriever=retriever)
    state = graph.invoke({"messages": [("user", "我叫王小明, call +1 212 555 0123")]})
    assert state["messages"][-1].text == "Ask <EMAIL_ADDRESS>.", state
    loads.append(opened[:])
    opened.clear()
print(json.dumps(loads))
"""


@pytest.mark.slow
def test_with_empty_caches_no_connection_is_tried_and_models_load_once(tmp_path):
    homes = dict.fromkeys(["HOME", "USERPROFILE", "XDG_CACHE_HOME", "HF_HOME"], str(tmp_path))
    done = subprocess.run(
        [sys.executable, "-c", WATCHED], env=os.environ | homes, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    first, second = json.loads(done.stdout)
    assert (bool(first), second) == (True, [])


@pytest.mark.slow
def test_memory_levels_off_over_ten_thousand_texts():
    guards = [InputGuard(PromptInjection(), Secrets(), PII()) for _ in range(2)]

    def blocks_after(numbers):
        for number in numbers:
            guards[number % 2].check(f"Order w{number} of u{number}@example.com")
        gc.collect()
        return sys.getallocatedblocks()

    warm = blocks_after(range(7_000))
    assert blocks_after(range(7_000, 10_000)) - warm < 1_000  # a leak would keep a block per text


def test_a_blocked_prompt_is_in_no_log_or_exception(use, caplog):
    def quotes(request):
        return Result.failure(f"refused: {request.text}", ValueError(request.text))

    guard = InputGuard(quotes, PII(), rejects("never"))
    with caplog.at_level(logging.DEBUG):
        answer = use.ask(f"I am {EMAIL}", guard)
        (record,) = [each.langguard for each in caplog.records if each.name == "langguard.audit"]
        question = f"I am {EMAIL}"
        with pytest.raises(InputBlocked) as caught:
            guard.invoke(question)
    assert (answer.blocked, record["outcome"]) == (True, "blocked")
    assert {c["guardrail"]: (c["outcome"], c["entities"]) for c in record["checks"]} == {
        "quotes": ("failure", {}),
        "pii": ("rewrite", {"EMAIL_ADDRESS": 1}),
        "no_word": ("success", {}),
    }
    assert min(check["ms"] for check in record["checks"]) >= 0 < record["ms"]
    printed = "".join(traceback.format_exception(caught.value))
    assert EMAIL not in f"{caplog.text} {printed} {answer.failures} {answer.text}"
