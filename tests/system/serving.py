"""Runs a server on loopback for as long as a test needs it."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager

SETTINGS = ("LANGSMITH_", "LANGCHAIN_", "LANGGUARD_", "OPENAI_")


@contextmanager
def serving(command, folder, **variables):
    """Gives the URL of `command`, which takes `--port`. Its output goes to `folder / "log"`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    env = {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}
    command = [*command, f"--port={address[1]}"]
    with (log := folder / "log").open("wb") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=env | variables, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 180
        while not is_listening(address):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{address[1]}"
    finally:
        process.kill()  # it has nothing worth saving
        process.wait()


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
