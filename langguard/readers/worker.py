"""Run a parser in a process of its own, with a cap on its memory and time.

A few kilobytes of PDF or Excel can ask for gigabytes in more ways than a check could list, and
native code that runs out of memory takes its process down.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar

from langguard.readers.contents import Unreadable

P = ParamSpec("P")
T = TypeVar("T")

MAX_MEMORY = 1_000_000_000
MAX_SECONDS = 60
_MAX_WORKERS = 4
_SERVE = "from langguard.readers.worker import serve; serve()"


class _Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _SERVE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
        try:
            self.ask(None)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise RuntimeError(f"cannot start {sys.executable} to read files with") from None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, job: object) -> object:
        assert self._process.stdin
        assert self._process.stdout
        try:
            pickle.dump(job, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


class _Pool:
    """Starting Python costs more than reading most files, so a worker is kept for the next."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._idle: list[_Worker] = []
        self._places = threading.Semaphore(_MAX_WORKERS)

    def ask(self, job: object) -> object:
        with self._places:
            worker = self._take()
            answer = worker.ask(job)
            self._idle.append(worker)
            return answer

    def _take(self) -> _Worker:
        with suppress(IndexError):
            while not (worker := self._idle.pop()).is_alive:
                worker.stop()
            return worker
        return _Worker()

    def stop(self) -> None:
        while self._idle:
            self._idle.pop().stop()


_pool = _Pool()
atexit.register(_pool.stop)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.forget)


def capped(parse: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `parse` in a worker. Raises `Unreadable` if it fails there."""
    try:
        answer = _pool.ask((parse, args, kwargs, MAX_SECONDS))
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        raise _over_the_cap() from None
    if isinstance(answer, Exception):
        raise answer
    return answer  # type: ignore[return-value]


def _over_the_cap() -> Unreadable:
    limits = f"{MAX_MEMORY / 1e9:g} GB or {MAX_SECONDS} seconds"
    return Unreadable("too_large", f"reading it takes more than {limits}")


def serve() -> None:
    """The worker's side. It ends when its parent closes the pipe."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not mix with the answers
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # a lower cap is set already, or the system has none
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    while True:
        pickle.dump(_answer_next(), answers)
        answers.flush()


def _answer_next() -> object:
    if (job := pickle.load(sys.stdin.buffer)) is None:
        return None
    parse, args, kwargs, seconds = job
    faulthandler.dump_traceback_later(seconds, exit=True)  # which also stops native code
    try:
        return parse(*args, **kwargs)
    except (Unreadable, ImportError) as error:
        return error
    except MemoryError:
        return _over_the_cap()
    except BaseException as error:  # a parser can raise anything on a damaged file, or panic
        return Unreadable("damaged", f"its reader raised {type(error).__name__}")
    finally:
        faulthandler.cancel_dump_traceback_later()
