"""Records as OpenTelemetry spans and metrics."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Unpack

from langguard.audit.sinks import AuditSink, ContentOptions

if TYPE_CHECKING:
    from opentelemetry.metrics import MeterProvider
    from opentelemetry.trace import TracerProvider

# In seconds. The SDK's own buckets begin at 5, and most checks take under a millisecond.
_BUCKETS = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)


class OtelAudit(AuditSink):
    """A span for each request, with an event for each check, and counters of both.

    Args:
        tracer_provider: By default, the global one.
        meter_provider: By default, the global one.

    Raises:
        ImportError: If the `otel` extra is not installed.

    Example:
        >>> from opentelemetry.sdk.trace import TracerProvider
        >>> from opentelemetry.sdk.trace.export import SimpleSpanProcessor
        >>> from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
        >>> from langguard import InputGuard
        >>> provider = TracerProvider()
        >>> exporter = InMemorySpanExporter()
        >>> provider.add_span_processor(SimpleSpanProcessor(exporter))
        >>> _ = InputGuard(audit=OtelAudit(tracer_provider=provider)).invoke("Hello")
        >>> [span.name for span in exporter.get_finished_spans()]
        ['langguard.request']
    """

    def __init__(
        self,
        *,
        tracer_provider: "TracerProvider | None" = None,
        meter_provider: "MeterProvider | None" = None,
        **options: Unpack[ContentOptions],
    ) -> None:
        try:
            import opentelemetry.trace  # noqa: F401
        except ImportError as error:
            raise ImportError(
                'OtelAudit needs an extra: pip install "langchain-langguard[otel]"'
            ) from error
        super().__init__(**options)
        self.tracer_provider, self.meter_provider = tracer_provider, meter_provider

    def emit(self, record: dict[str, Any]) -> None:
        """Send `record` as a span, and add it to the counters."""
        self._trace(record)
        self._count(record)

    def _trace(self, record: Mapping[str, Any]) -> None:
        from opentelemetry.trace import StatusCode

        start = round(datetime.fromisoformat(record["time"]).timestamp() * 1e9)
        end = start + round(record["ms"] * 1e6)
        attributes = _flat({name: value for name, value in record.items() if name != "checks"})
        span = self._instruments.tracer.start_span(
            "langguard.request", attributes=attributes, start_time=start
        )
        for check in record["checks"]:
            span.add_event("langguard.check", _flat(check), end)
        if record["outcome"] == "error" or any(c["outcome"] == "error" for c in record["checks"]):
            span.set_status(StatusCode.ERROR)
        span.end(end)

    def _count(self, record: Mapping[str, Any]) -> None:
        meters = self._instruments
        meters.requests.add(1, _flat({"outcome": record["outcome"]}))
        meters.retries.add(record["retries"])
        for check in record["checks"]:
            which = _flat({name: check[name] for name in ("stage", "guardrail", "enforced")})
            meters.checks.add(1, {**which, "langguard.outcome": check["outcome"]})
            meters.duration.record(check["ms"] / 1000, which)
            for entity, count in check["entities"].items():
                meters.entities.add(count, {**which, "langguard.entity": entity})

    @cached_property
    def _instruments(self) -> SimpleNamespace:
        from opentelemetry import metrics, trace

        meter = metrics.get_meter("langguard", meter_provider=self.meter_provider)
        counters = ("requests", "retries", "checks", "entities")
        return SimpleNamespace(
            tracer=trace.get_tracer("langguard", tracer_provider=self.tracer_provider),
            duration=meter.create_histogram(
                "langguard.check.duration", "s", explicit_bucket_boundaries_advisory=_BUCKETS
            ),
            **{name: meter.create_counter(f"langguard.{name}") for name in counters},
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_instruments"}


def _flat(data: Mapping[str, Any], prefix: str = "langguard") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in data.items():
        if isinstance(value, Mapping):
            flat |= _flat(value, f"{prefix}.{name}")
        elif value is not None:
            flat[f"{prefix}.{name}"] = value
    return flat
