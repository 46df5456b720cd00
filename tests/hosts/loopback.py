"""An HTTP server on a loopback port, for as long as the process lives."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def serve(answer):
    """Return the URL at which `answer(path, body)` gives a status, a content type and bytes."""

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            is_json = body and "json" in self.headers.get("Content-Type", "json")
            status, kind, data = answer(self.path, json.loads(body) if is_json else body)
            with suppress(ConnectionError):  # a guard may hang up on a stream
                self.send_response_only(status)  # no date, so that equal replies are equal
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = do_PATCH = do_PUT = respond

        def log_message(self, *args):
            """Keep test output quiet."""

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def as_json(body, status=200):
    return status, "application/json", json.dumps(body).encode()
