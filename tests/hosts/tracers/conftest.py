from concurrent.futures import ProcessPoolExecutor
from functools import cache
from importlib.metadata import distributions
from multiprocessing import get_context

import pytest

from tests.hosts.tracers import scenes
from tests.hosts.tracers.tracers import TRACERS
from tests.system.needs import need


@pytest.fixture(scope="module", params=TRACERS)
def tracer(request):
    need(list(distributions(name=request.param.package)), 'pip install ".[hosts]"')
    return request.param


@pytest.fixture(scope="module")
def trace_of(tracer):
    """Play a scene under the tracer, in a process of its own, since tracers patch LangChain."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        process.submit(scenes.set_up, tracer).result()
        yield cache(lambda scene, *args: process.submit(scenes.play, scene, *args).result())
