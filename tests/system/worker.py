"""What a worker process does. It shares nothing with another but PostgreSQL."""

import asyncio
from dataclasses import dataclass

from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.store.postgres import AsyncPostgresStore, PostgresStore

from langguard import InputGuard, OutputGuard, Result
from langguard.graph import aread_review, read_review
from langguard.guardrails import PII, Restore, Vault
from tests.support.uses import THREAD, Use, rejects

KEY = "k" * 32

PII()  # loads Presidio before the workers are forked


@dataclass
class Service:
    use: str
    database: str
    model_url: str
    is_async: bool
    has_store: bool = True
    """Whether the graph gets the store. The vault always does."""

    def graph(self, saver, store):
        llm = ChatOpenAI(model="mock", base_url=self.model_url, api_key="unused", max_retries=0)
        vault = Vault(store, key=KEY)
        output_guard = OutputGuard(
            rejects("Initech", Result.reprompt("names a rival", "Name no rival.")),
            rejects("refund", Result.review("promises money")),
            Restore(vault),
        )
        storage = {"checkpointer": saver, "store": store if self.has_store else None}
        return Use(self.use, llm).build(InputGuard(PII(vault=vault)), output_guard, **storage)

    def run(self, given):
        """The final state, and the draft that waits for a reviewer, if one does."""
        if self.is_async:
            return asyncio.run(self.arun(given))
        with (
            PostgresSaver.from_conn_string(self.database) as saver,
            PostgresStore.from_conn_string(self.database) as store,
        ):
            graph = self.graph(saver, store)
            state = graph.invoke(given, THREAD, durability="sync")
            paused = state.get("__interrupt__")
            return state, paused and read_review(graph, paused[0])

    async def arun(self, given):
        async with (
            AsyncPostgresSaver.from_conn_string(self.database) as saver,
            AsyncPostgresStore.from_conn_string(self.database) as store,
        ):
            graph = self.graph(saver, store)
            state = await graph.ainvoke(given, THREAD, durability="sync")
            paused = state.get("__interrupt__")
            return state, paused and await aread_review(graph, paused[0])
