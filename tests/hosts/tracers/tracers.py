"""Each tracer, switched on as its manual says, and what it exports, in one form."""

import json
import os
from collections import defaultdict
from dataclasses import dataclass

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.hosts.loopback import as_json, serve


@dataclass
class Span:
    id: object
    parent: object
    name: str
    kind: str
    """`"model"`, `"tool"` or `"other"`."""
    input: str
    output: str
    tokens: int
    failed: bool
    raw: str
    """All that was exported, as JSON."""


class LangSmith:
    package = "langsmith"

    def __init__(self):
        import langsmith

        self.runs, self.callbacks = defaultdict(dict), []
        url = serve(self.receive)
        os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_ENDPOINT=url, LANGSMITH_API_KEY="x")
        langsmith.configure(client=langsmith.Client(auto_batch_tracing=False))

    def receive(self, path, body):
        if path.startswith("/runs"):
            run = self.runs[body["id"]]
            run.update({key: value for key, value in body.items() if value is not None})
            run.setdefault("sent", []).append(body)  # an update does not take back the first
        return as_json({})

    def take(self):
        runs, self.runs = self.runs, defaultdict(dict)
        return [
            Span(
                run["id"],
                run.get("parent_run_id"),
                run["name"],
                {"llm": "model", "tool": "tool"}.get(run["run_type"], "other"),
                str(run.get("inputs")),
                str(run.get("outputs")),
                run["extra"]["metadata"].get("usage_metadata", {}).get("output_tokens", 0),
                "error" in run or "end_time" not in run,
                json.dumps(run["sent"]),
            )
            for run in runs.values()
        ]


class OpenTelemetry:
    """A subclass names the attributes that its tracer uses."""

    def __init__(self):
        self.exporter, self.provider, self.callbacks = InMemorySpanExporter(), TracerProvider(), []
        self.attach()

    def finished(self):
        return self.exporter.get_finished_spans()

    def take(self):
        spans = [self.read(span) for span in self.finished()]
        self.exporter.clear()
        return spans

    def read(self, span):
        attributes = span.attributes

        def under(prefixes):
            return str([value for key, value in attributes.items() if key.startswith(prefixes)])

        return Span(
            span.context.span_id,
            span.parent and span.parent.span_id,
            span.name,
            self.kinds.get(attributes.get(self.kind), "other"),
            under(self.input),
            under(self.output),
            self.tokens(attributes),
            not span.status.is_ok,
            span.to_json(indent=None),
        )


class Langfuse(OpenTelemetry):
    package = "langfuse"
    kind, kinds = "langfuse.observation.type", {"generation": "model", "tool": "tool"}
    input, output = "langfuse.observation.input", "langfuse.observation.output"

    def attach(self):
        import langfuse
        from langfuse.langchain import CallbackHandler

        self.client = langfuse.Langfuse(
            public_key="x",
            secret_key="x",
            base_url=serve(lambda path, body: as_json({})),
            tracer_provider=self.provider,
            span_exporter=self.exporter,
        )
        self.callbacks = [CallbackHandler()]

    def finished(self):
        self.provider.force_flush()
        return super().finished()

    def tokens(self, attributes):
        usage = json.loads(attributes.get("langfuse.observation.usage_details", "{}"))
        return usage.get("output", usage.get("completion_tokens", 0))


class OpenInference(OpenTelemetry):
    package = "openinference-instrumentation-langchain"
    kind, kinds = "openinference.span.kind", {"LLM": "model", "TOOL": "tool"}
    input, output = "input.value", "output.value"

    def attach(self):
        from openinference.instrumentation.langchain import LangChainInstrumentor

        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        LangChainInstrumentor().instrument(tracer_provider=self.provider)

    def tokens(self, attributes):
        return attributes.get("llm.token_count.completion", 0)


class OpenLLMetry(OpenTelemetry):
    package = "opentelemetry-instrumentation-langchain"
    kind, kinds = "gen_ai.operation.name", {"chat": "model", "execute_tool": "tool"}
    input = ("gen_ai.input", "traceloop.entity.input")
    output = ("gen_ai.output", "traceloop.entity.output")

    def attach(self):
        from opentelemetry.instrumentation.langchain import LangchainInstrumentor

        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        LangchainInstrumentor().instrument(tracer_provider=self.provider)

    def tokens(self, attributes):
        return attributes.get("gen_ai.usage.output_tokens", 0)


class MLflow(OpenTelemetry):
    package = "mlflow-tracing"
    kind, kinds = "mlflow.spanType", {'"CHAT_MODEL"': "model", '"TOOL"': "tool"}
    input, output = "mlflow.spanInputs", "mlflow.spanOutputs"

    def attach(self):
        url = serve(lambda path, body: as_json({}))
        os.environ.update(
            MLFLOW_DISABLE_TELEMETRY="true",
            MLFLOW_TRACKING_URI=url,
            OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=url,
            OTEL_EXPORTER_OTLP_TRACES_PROTOCOL="http/protobuf",
        )
        import mlflow
        from mlflow.tracing.provider import provider

        mlflow.langchain.autolog()
        provider.get_or_init_tracer(__name__)
        provider.get().add_span_processor(SimpleSpanProcessor(self.exporter))

    def tokens(self, attributes):
        return json.loads(attributes.get("mlflow.chat.tokenUsage", "{}")).get("output_tokens", 0)


TRACERS = (LangSmith, Langfuse, OpenInference, OpenLLMetry, MLflow)
