"""Where audit records go, and how to read them back."""

from langguard.audit.jsonl import JsonlAudit
from langguard.audit.log import AuditLog
from langguard.audit.otel import OtelAudit
from langguard.audit.sinks import AuditSink, FunctionAudit, LoggingAudit

__all__ = ["AuditLog", "AuditSink", "FunctionAudit", "JsonlAudit", "LoggingAudit", "OtelAudit"]
