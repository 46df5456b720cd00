"""Two processes serve one thread from a real PostgreSQL, and one of them is killed."""

import multiprocessing
import os
import signal
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from importlib.util import find_spec

import pytest
from langgraph.types import Command

from langguard import InputGuard, OutputGuard
from langguard.guardrails import PII, Restore, Vault
from tests.support.uses import EMAIL, THREAD, sent
from tests.system.needs import need

with suppress(ImportError):  # the `database` fixture says what is missing
    import psycopg
    from langgraph.checkpoint.postgres import PostgresSaver
    from langgraph.store.postgres import AsyncPostgresStore, PostgresStore

    from tests.system.worker import KEY, Service

OTHER = "ann@example.org"
QUESTION = {"messages": [("user", f"I am {EMAIL}")]}


@pytest.fixture
def database():
    """A connection string for a schema of this test's own."""
    url = need(
        os.environ.get("LANGGUARD_TEST_POSTGRES"),
        "needs PostgreSQL: set LANGGUARD_TEST_POSTGRES to a connection URL",
    )
    need(find_spec("langgraph.store.postgres"), 'needs its driver: pip install ".[servers]"')
    schema = f"langguard_{uuid.uuid4().hex}"
    own = psycopg.conninfo.make_conninfo(url, options=f"-c search_path={schema}")
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE SCHEMA {schema}")
        for kind in PostgresSaver, PostgresStore:
            with kind.from_conn_string(own) as storage:
                storage.setup()
        yield own
        admin.execute(f"DROP SCHEMA {schema} CASCADE")


def query(database, statement):
    with psycopg.connect(database) as connection:
        return connection.execute(statement).fetchall()


def stored(database):
    """Every row of every table, with binary columns as their bytes."""
    tables = query(database, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema")
    return repr([query(database, f"SELECT * FROM {table}") for (table,) in tables])


class Worker(ProcessPoolExecutor):
    def __init__(self, service):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([Service.__module__])  # imports are paid for once
        super().__init__(1, context)
        self.service, self.pid = service, self.submit(os.getpid).result()

    def run(self, given):
        return self.submit(self.service.run, given).result(120)

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)


@pytest.fixture(params=["sync", "async"])
def is_async(request):
    return request.param == "async"


@pytest.fixture(params=["nodes", "prebuilt", "agent"])
def service(request, database, server, is_async):
    return Service(request.param, database, server.base_url, is_async)


@pytest.fixture
def workers(service):
    with Worker(service) as first, Worker(service) as second:
        yield first, second


@pytest.mark.parametrize(
    ("last", "status"), [("Hello <EMAIL_ADDRESS_1>", "answered"), ("Initech", "blocked")]
)
def test_killed_mid_retry(service, workers, server, database, last, status):
    first, second = workers

    def script(body):
        if (call := len(server.requests)) == 2:
            first.kill()
        return "Initech" if call < 4 else last

    server.reset(script)
    with pytest.raises(BrokenProcessPool):
        first.run(QUESTION)
    state, _ = second.run(None)
    # Three calls are the budget, and the one that the worker died in is made again.
    assert (state["status"], state["retries"], len(server.requests)) == (status, 2, 4)
    question, answer = (message.text for message in state["messages"])
    assert sent(server)[0][1] == "I am <EMAIL_ADDRESS_1>"
    assert (EMAIL in question) == (service.use != "nodes")
    assert (answer == f"Hello {EMAIL}") == (status == "answered")
    rows = stored(database)
    assert "I am <EMAIL_ADDRESS_" in rows
    assert EMAIL not in rows
    assert "Initech" not in rows


@pytest.mark.parametrize("has_store", [True, False], ids=["store", "checkpointer"])
def test_killed_mid_review(service, workers, server, database, has_store):
    (first, second), service.has_store = workers, has_store
    draft = "A refund for <EMAIL_ADDRESS_1>"
    server.reset(["Initech", draft, "<EMAIL_ADDRESS_2> and <EMAIL_ADDRESS_1>"])
    assert first.run(QUESTION)[1] == draft
    first.kill()
    assert "A refund" not in stored(database)
    assert second.run(None)[1] == draft
    state, _ = second.run(Command(resume="approve"))
    assert state["messages"][-1].text == f"A refund for {EMAIL}"
    assert (state["retries"], len(server.requests)) == (1, 2)

    state, _ = second.run({"messages": [("user", f"{OTHER} knows {EMAIL}")]})
    assert sent(server)[-1] == ("user", "<EMAIL_ADDRESS_2> knows <EMAIL_ADDRESS_1>")
    assert (state["messages"][-1].text, state["retries"]) == (f"{OTHER} and {EMAIL}", 0)
    assert "@example" not in stored(database)
    assert query(database, "SELECT DISTINCT thread_id FROM checkpoints") == [("one",)]
    assert query(database, "SELECT key FROM store WHERE prefix = 'langguard.review'") == []


def test_expired_values_are_swept_from_the_database(database):
    with PostgresStore.from_conn_string(database) as store:
        InputGuard(PII(vault=Vault(store, key=KEY, ttl=0.01))).invoke(EMAIL, THREAD)
        InputGuard(PII(vault=Vault(store, key=KEY))).invoke(
            OTHER, {"configurable": {"thread_id": 2}}
        )
        time.sleep(0.05)
        assert store.sweep_ttl() == 2  # the value, and the claim to its number
        restoring = OutputGuard(Restore(Vault(store, key=KEY)))
        assert restoring.check("<EMAIL_ADDRESS_1>", config=THREAD).text == "<EMAIL_ADDRESS_1>"
        assert len(query(database, "SELECT key FROM store WHERE prefix LIKE '%vault%'")) == 1


async def test_what_one_worker_forgets_no_other_restores(database):
    with PostgresStore.from_conn_string(database) as store:
        vault = Vault(store, key=KEY)
        await InputGuard(PII(vault=vault)).ainvoke(EMAIL, THREAD)
        restoring = OutputGuard(Restore(vault))
        assert restoring.check("<EMAIL_ADDRESS_1>", config=THREAD).text == EMAIL
        async with AsyncPostgresStore.from_conn_string(database) as other:
            await Vault(other, key=KEY).aforget("one")
        assert restoring.check("<EMAIL_ADDRESS_1>", config=THREAD).text == "<EMAIL_ADDRESS_1>"
    assert query(database, "SELECT key FROM store") == []


def test_a_lost_database_blocks(database):
    with PostgresStore.from_conn_string(database) as store:
        guard = InputGuard(PII(vault=Vault(store, key=KEY)))
    (failure,) = guard.check(EMAIL, config=THREAD).failures
    assert failure.broken
