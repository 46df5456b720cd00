"""When LangChain or LangGraph renames something private, guards stop instead of leaking."""

import ast
import inspect
import re
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import CodeType

import opentelemetry.context  # noqa: F401  (it is suppressed only where it is in use)
import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import manager
from langchain_core.tools import tool
from langgraph.types import Command

import langguard
from langguard import Result, ToolGuard
from langguard.guardrails import PII, Restore, Vault
from langguard.host import HostChanged, callbacks, interception, outlets, parts, tasks
from langguard.testing import ScriptedModel
from langguard.testing.channels import Recorder, Sink
from tests.support.uses import rejects
from tests.wirings.chats import Chat, nodes

HOST = callbacks, interception, outlets, parts, tasks
PACKAGE = Path(langguard.__file__).parent
TYPED, RAW = "ann.fox@example.com", "bob.ray@example.com"


def names_in(module):
    """The second argument of each call of `private`."""
    for node in ast.walk(ast.parse(inspect.getsource(module))):
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "private":
            name = node.args[1]
            yield getattr(name, "value", None) or vars(module).get(name.id)


OUTSIDE_THE_SCENES = {
    "BaseClient": interception.install.__wrapped__,
    "BaseDecisionModel": interception.decision_model_class.__wrapped__,
    "handle_event": outlets._wrap_once.__wrapped__,
    "ahandle_event": outlets._wrap_once.__wrapped__,
    "call": lambda: tasks._unwrapped((lambda call: lambda: call)(partial(print))),
}
"""Names that are read once in a process, or only for a node with a timeout."""
REQUIRED = sorted({n for m in HOST for n in names_in(m) if n and n not in OUTSIDE_THE_SCENES})
PREGEL = set(re.findall(r"__pregel\w+", inspect.getsource(tasks)))
TESTED_FOR = ["checkpoint_map", *sorted(PREGEL.difference(REQUIRED))]
"""Names whose absence looks like an ordinary answer to a question about the host."""


def rename(name, monkeypatch):
    """Make `langguard.host` spell `name` differently, which is the same as the host doing so."""

    def respelt(value):
        if isinstance(value, CodeType):
            return value.replace(co_consts=respelt(value.co_consts))
        if type(value) is tuple:
            return tuple(map(respelt, value))
        return f"{name}_gone" if type(value) is str and value == name else value

    monkeypatch.setattr(manager, "_configure", manager._configure)
    parts.structured_keyword.cache_clear()
    monkeypatch.setattr(callbacks, "_wrap_once", inspect.unwrap(callbacks._wrap_once))
    for module in HOST:
        classes = [each for each in vars(module).values() if inspect.isclass(each)]
        for owner in module, *classes:
            for key, value in list(vars(owner).items()):
                function = getattr(value, "fget", None) or getattr(value, "__func__", value)
                function = getattr(function, "__wrapped__", function)
                if inspect.isfunction(function) and function.__module__ == module.__name__:
                    monkeypatch.setattr(function, "__code__", respelt(function.__code__))
                elif owner is module and type(value) is str and value == name:
                    monkeypatch.setattr(module, key, respelt(value))


@tool
def send(to: str) -> str:
    """Send a mail."""
    return f"Sent, with a copy to {RAW}."


def guards():
    vault = Vault()
    restore = Restore(vault, tools=["send"])
    doubt = rejects("doubt", Result.review("read it first"))
    return {
        "input": PII(vault=vault),
        "output": [PII(), doubt, restore],
        "tool_calls": ToolGuard(restore, risk={"send": "medium"}),
        "tool_results": PII(),
    }


def plain_call():
    yield (chat := Chat("pipe", "stream", guards()))
    assert chat.say("Who?", f"Ask {RAW}.").text == "Ask <EMAIL_ADDRESS>."


def agent_inside_a_draft_node():
    """If the inner graph kept its parent's checkpointer, it would store the raw answer."""
    chat = Chat("nodes", "stream", guards(), threaded=True)
    policy = langguard.Policy(**guards())
    yield chat
    chat.target = nodes(create_agent(chat.model), policy, **chat.options)
    assert chat.say("Who?", f"Ask {RAW}.").text == "Ask <EMAIL_ADDRESS>."


def conversation(wiring):
    def scene():
        yield (chat := Chat(wiring, "stream", guards(), threaded=True, tools=[send]))
        mail = ScriptedModel.call("send", to="<EMAIL_ADDRESS_1>")
        assert chat.say(f"Mail {TYPED}", mail).review
        assert chat.resume("approve", f"I doubt {RAW}.").review
        assert chat.resume("approve").text == "I doubt <EMAIL_ADDRESS>."
        assert chat.say("Sure?", "I doubt it.").review
        assert chat.say("Mail again", mail).review
        with suppress(ConnectionError):
            chat.resume("approve", ConnectionError())
        assert chat.outcomes == ["answered", "cancelled", "error"]

    return scene


def update_on_resume():
    yield (chat := Chat("bare_nodes", "invoke", guards(), threaded=True, tools=[send]))
    assert chat.say("Mail them", ScriptedModel.call("send", to="them")).review
    chat.target.invoke(Command(resume="approve", update={"messages": ["Hi"]}), chat.config)


SCENES = [
    update_on_resume,
    plain_call,
    agent_inside_a_draft_node,
    *map(conversation, ["nodes", "middleware", "protected_agent"]),
]


def play(scene, listen):
    """The `HostChanged` that ended `scene`, if one did. Either way, nothing raw may show."""
    error, heard, steps = None, Sink(), scene()
    chat = None
    try:
        chat = next(steps)
        chat.config = chat.config | {"callbacks": [Recorder(heard, heard)] * listen}
        next(steps, None)
    except HostChanged as caught:
        error = caught
    heard.add([error, chat.checkpoints if chat and chat.threaded else None])
    assert heard.find(RAW) == []
    assert not chat or not chat.threaded or TYPED not in chat.checkpoints
    return error


def errors_in_all_scenes():
    played = [play(plain_call, listen=False), *(play(scene, listen=True) for scene in SCENES)]
    return [str(error) for error in played if error]


def test_with_every_name_in_place_the_scenes_play():
    assert errors_in_all_scenes() == []


@pytest.mark.parametrize("name", REQUIRED)
@pytest.mark.slow
def test_a_name_that_is_gone_stops_the_guard(name, monkeypatch):
    rename(name, monkeypatch)
    errors = errors_in_all_scenes()
    assert errors
    assert all(f"has no '{name}_gone'" in error for error in errors)


@pytest.mark.parametrize(("name", "use"), OUTSIDE_THE_SCENES.items())
def test_a_name_that_no_scene_reads_is_required_too(name, use, monkeypatch):
    monkeypatch.setattr(interception, "_wrap_family", lambda *_, **__: None)
    rename(name, monkeypatch)
    with pytest.raises(HostChanged, match=f"{name}_gone"):
        use()


@pytest.mark.parametrize("name", TESTED_FOR)
def test_a_name_that_is_only_tested_for_stops_the_guard_or_does_no_harm(name, monkeypatch):
    rename(name, monkeypatch)
    assert all(f"has no '{name}_gone'" in error for error in errors_in_all_scenes())


def test_with_every_pregel_key_renamed_no_graph_runs(monkeypatch):
    for name in PREGEL:
        rename(name, monkeypatch)
    assert all(play(scene, listen=True) for scene in SCENES if scene is not plain_call)


def private_names_used(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from re.findall(r"__pregel\w*", node.value)
        elif isinstance(node, ast.Call):  # such as `getattr(model, "_name")`
            yield from (each.value for each in node.args if isinstance(each, ast.Constant))
        elif isinstance(node, ast.ImportFrom) and not node.module.startswith("langguard"):
            yield from [*node.module.split("."), *(each.name for each in node.names)]
        elif isinstance(node, ast.Import):
            yield from (part for each in node.names for part in each.name.split("."))


def names_defined(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            yield getattr(node, "attr", None) or getattr(node, "id", None)


def host_words():
    """Every private word in the source of LangChain, LangGraph and LangSmith."""
    packages = map(import_module, ["langchain", "langchain_core", "langgraph", "langsmith"])
    files = [f for each in packages for folder in each.__path__ for f in Path(folder).rglob("*.py")]
    defined = re.compile(r"(?:def |class |self\.|^ *)(_[A-Za-z]\w*)", re.MULTILINE)
    return {
        word for file in files for word in [file.stem, *defined.findall(file.read_text("utf-8"))]
    }


@pytest.mark.slow
def test_private_names_are_used_nowhere_else():
    """The detectors import nothing of the host. Methods that a subclass overrides are its own."""
    files = [
        each
        for each in PACKAGE.rglob("*.py")
        if not {"host", "detectors"} & {*each.relative_to(PACKAGE).parts}
    ]
    trees = {file: ast.parse(file.read_text("utf-8")) for file in files}
    own = {name for tree in trees.values() for name in names_defined(tree)}
    theirs = {word for word in host_words() if re.match("_[A-Za-z]", word)} - own
    theirs -= {"_asdict", "_replace", "_make", "_fields"}  # those of a named tuple
    assert [
        (str(file.relative_to(PACKAGE)), name)
        for file, tree in trees.items()
        for name in private_names_used(tree)
        if name in theirs or str(name).startswith("__pregel")
    ] == []
