"""Measure a guard on labelled rows or on an audit log, and sum a log up."""

from langguard.evaluation.dataset import Dataset
from langguard.evaluation.rows import Row
from langguard.evaluation.scoring import evaluate
from langguard.evaluation.summary import summarize

__all__ = ["Dataset", "Row", "evaluate", "summarize"]
