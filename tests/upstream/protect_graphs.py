"""A pytest plugin for other projects' tests. It protects their graphs, and records each outcome."""

import json
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from weakref import WeakKeyDictionary

_is_building = ContextVar("is_building", default=False)


def pytest_addoption(parser):
    parser.addoption("--protect", action="store_true", help="protect every graph")
    parser.addoption("--outcomes", type=Path, required=True, help="the JSON file to write")
    parser.addoption("--only", action="append", default=[], help="a folder, file or test to run")
    parser.addoption("--quick", action="store_true", help="run one parameter set of each test")


def pytest_configure(config):
    protector = Protector()
    if config.option.protect:
        warm_up()
        protector.install()
    config.pluginmanager.register(Recorder(protector, config.option.outcomes))


def pytest_collection_modifyitems(config, items):
    if wanted := config.option.only:
        items[:] = [item for item in items if any(is_under(item.nodeid, each) for each in wanted)]
    if config.option.quick:
        # SQLite is preferred, since it serializes the state as a real deployment does.
        chosen = {}
        for item in sorted(items, key=lambda item: "sqlite" not in item.name):
            chosen.setdefault(item.nodeid.partition("[")[0], item)
        kept = set(chosen.values())
        items[:] = [item for item in items if item in kept]


def is_under(test, selector):
    """Whether `selector` is this test, or its folder, file, class or function."""
    return test == selector or test.startswith((f"{selector}/", f"{selector}::", f"{selector}["))


def warm_up():
    """Load the detectors now, so that a test with a deadline does not pay for it."""
    from langchain.agents import create_agent

    from langguard import protect
    from langguard.testing import ScriptedModel

    agent = protect(create_agent(ScriptedModel("Noted.")))
    agent.invoke({"messages": ["I am Dana Harper, dana@example.com, +1 415 555 2671."]})


class Protector:
    """Makes everything that builds a graph return `protect(graph)`."""

    def __init__(self):
        self.count = 0
        self._originals = WeakKeyDictionary()

    def install(self):
        from langchain import agents
        from langgraph.func import entrypoint
        from langgraph.graph import StateGraph

        StateGraph.compile = self._protecting(StateGraph.compile)
        StateGraph.add_node = self._taking_originals(StateGraph.add_node)
        entrypoint.__call__ = self._protecting(entrypoint.__call__)
        agents.create_agent = agents.factory.create_agent = self._protecting(agents.create_agent)

    def _protecting(self, build):
        from langguard import protect

        @wraps(build)
        def build_protected(*args, **kwargs):
            if _is_building.get():  # `create_agent` compiles a graph, and then configures it
                return build(*args, **kwargs)
            token = _is_building.set(True)
            try:
                graph = build(*args, **kwargs)
                self.count += 1
                protected = protect(graph)
            finally:
                _is_building.reset(token)
            self._originals[protected] = graph
            return protected

        return build_protected

    def _taking_originals(self, add_node):
        """Users protect only the outer graph. One that a node's code calls stays protected."""
        from langgraph.pregel import Pregel

        @wraps(add_node)
        def add_original(*args, **kwargs):
            args = [self._originals.get(a, a) if isinstance(a, Pregel) else a for a in args]
            return add_node(*args, **kwargs)

        return add_original


class Recorder:
    """Writes, by test id, its `outcome`, the `cause` of a failure and whether it `has_graph`."""

    def __init__(self, protector, path):
        self._protector = protector
        self._path = path
        self._outcomes = {}
        self._count_before = 0

    def pytest_collectreport(self, report):
        if report.failed:
            self._record(report.nodeid, "failed", report.longreprtext.strip().splitlines()[-1])

    def pytest_runtest_logstart(self):
        self._count_before = self._protector.count

    def pytest_runtest_logreport(self, report):
        if self._outcomes.get(report.nodeid, {}).get("outcome") == "failed":
            return
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            message = crash.message if crash else report.longreprtext
            self._record(report.nodeid, "failed", message.strip().partition("\n")[0])
        elif report.when == "call" or report.skipped:
            self._record(report.nodeid, report.outcome)

    def pytest_sessionfinish(self):
        self._path.write_text(json.dumps(self._outcomes, indent=1))

    def _record(self, test, outcome, cause=""):
        has_graph = self._protector.count > self._count_before
        self._outcomes[test] = {"outcome": outcome, "cause": cause, "has_graph": has_graph}
