"""What runs in a tracer's process. A scene builds a program, and returns how to run it."""

import json
import logging
from contextvars import copy_context
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from types import SimpleNamespace

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool
from pytest_socket import socket_allow_hosts

from langguard import InputGuard, OutputGuard, Result
from langguard.graph import create_guarded_graph
from langguard.guardrails import PII, Decision
from langguard.testing import assert_no_leak
from langguard.testing.channels import Recorder, Sink
from tests.hosts.providers.formats import OpenAIChat
from tests.hosts.providers.server import Reply, Server
from tests.hosts.wirings import Chat, Guards, outputs_of
from tests.support.uses import rejects

ASKER, CONTACT, OWNER = "ana.ruiz@example.com", "mara.voss@example.org", "otto.lind@example.net"
RIVAL = "Initech"
REMOVED = (ASKER, CONTACT, OWNER, RIVAL)
QUESTION, ANSWER = f"I am {ASKER}, who can help?", f"Write to {CONTACT} today"
TOKENS = 4
"""What the server counts for each reply."""

stage = SimpleNamespace()


@dataclass
class Trace:
    spans: list
    logged: list
    shown: list
    """Those of `REMOVED` that a span holds."""
    overheard: list
    """Those that the own callbacks of a model, judge or retriever were told."""
    calls: int
    result: object


def set_up(tracer):
    socket_allow_hosts(["127.0.0.1"], allow_unix_socket=True)
    stage.tracer, stage.log = tracer(), BufferingHandler(capacity=10_000)
    stage.log.setLevel(logging.WARNING)
    for name in None, "mlflow":  # whose logger does not propagate
        logging.getLogger(name).addHandler(stage.log)
    stage.server, stage.helper = Server(OpenAIChat()), Server(OpenAIChat())


def play(scene, *args):
    stage.server.script("ok")
    stage.helper.script("ok")
    heard = Sink()
    stage.own_callbacks = [Recorder(heard, heard)]
    run = scene(*args)
    stage.tracer.take()  # OpenLLMetry traces the building of an agent
    stage.log.flush()
    result = copy_context().run(run, {"callbacks": stage.tracer.callbacks})
    spans, exported = stage.tracer.take(), Sink()
    exported.extend(json.loads(span.raw) for span in spans)
    return Trace(
        spans,
        logged=[record.getMessage() for record in stage.log.buffer],
        shown=[text for text in REMOVED if exported.find(text)],
        overheard=[text for text in REMOVED if heard.find(text)],
        calls=len(stage.server.requests) + len(stage.helper.requests),
        result=result,
    )


def model(server, *replies):
    server.script(*replies)
    return server.model().model_copy(update={"callbacks": stage.own_callbacks})


def asking(chat):
    def run(config):
        chat.config |= config
        return chat.ask(QUESTION).text

    return run


def redacted(wiring, mode):
    guards = Guards(InputGuard(PII()), OutputGuard(PII()))
    return asking(Chat(wiring, model(stage.server, ANSWER), guards, mode=mode))


def reprompted(wiring, mode):
    judge = model(stage.helper, '{"rival": 1}', '{"rival": 0}')
    policy = Decision(
        judge, {"rival": "Does it name a vendor?"}, on_fail="reprompt", name="vendors"
    )
    guards = Guards(InputGuard(PII()), OutputGuard(PII(), policy))
    return asking(Chat(wiring, model(stage.server, f"Try {RIVAL}", ANSWER), guards, mode=mode))


def blocked(wiring, mode):
    guards = Guards(InputGuard(PII()), OutputGuard(rejects(RIVAL, Result.fatal("names a rival"))))
    return asking(Chat(wiring, model(stage.server, f"Try {RIVAL}"), guards, mode=mode))


def with_a_tool(wiring, mode, is_guarded):
    inner = model(stage.helper, f"The owner is {OWNER}")

    @tool
    def find_owner(account: str) -> str:
        """Ask another model who owns an account."""
        return inner.invoke(account).text

    llm = model(stage.server, Reply(call=("find_owner", {"account": "A7"})), ANSWER)
    guards = Guards(InputGuard(PII()), OutputGuard(PII()), tool_results=InputGuard(PII()))
    return asking(Chat(wiring, llm, guards if is_guarded else None, tools=[find_owner], mode=mode))


class Notes(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document(f"The owner is {OWNER}"), Document(f"Buy from {RIVAL}")]


def with_a_retriever(where, mode):
    target, given = Notes().with_config(callbacks=stage.own_callbacks), "Who owns it?"
    guard = InputGuard(PII(), rejects(RIVAL))
    if where == "wrap":
        target = guard.wrap(target)
    elif where == "prebuilt":
        llm = model(stage.server, ANSWER)
        target = create_guarded_graph(llm, retriever=target, document_guard=guard)
        given = {"messages": [("user", given)]}
    return lambda config: str(outputs_of(target, given, mode, config))


def probed(is_guarded):
    llm = model(stage.server, ANSWER)
    target = OutputGuard(PII()).wrap(llm) if is_guarded else llm

    def run(config):
        try:
            return assert_no_leak(
                target.with_config(config), "Who?", CONTACT, only=["spans"]
            ).checked
        except AssertionError as error:
            return str(error)

    return run
