"""Reasoning and tool calls in the shapes of OpenAI's Responses API and of Anthropic."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI

from langguard import InputGuard, OutputGuard, Result
from langguard.guardrails import PII
from tests.support.uses import EMAIL, Use

THOUGHT, TEXT, ARGS = f"I should ask {EMAIL}", f"Asking {EMAIL}", json.dumps({"to": EMAIL})
# Opaque data that looks like something to redact.
SIGNATURE = "sig/4111111111111111/13812345678=="


def thirds(text):
    return [text[start : start + 3] for start in range(0, len(text), 3)]


def anthropic():
    blocks = [
        {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE},
        {"type": "redacted_thinking", "data": SIGNATURE},
        {"type": "text", "text": TEXT},
        {"type": "tool_use", "id": "toolu_13812345678", "name": "send", "input": {"to": EMAIL}},
    ]
    usage = {"input_tokens": 3, "output_tokens": 4}
    whole = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    starts = [{"thinking": "", "signature": ""}, {}, {"text": ""}, {"input": {}}]
    deltas = [
        [{"type": "thinking_delta", "thinking": piece} for piece in thirds(THOUGHT)]
        + [{"type": "signature_delta", "signature": SIGNATURE}],
        [],
        [{"type": "text_delta", "text": piece} for piece in thirds(TEXT)],
        [{"type": "input_json_delta", "partial_json": piece} for piece in thirds(ARGS)],
    ]
    events = [{"type": "message_start", "message": {**whole, "content": []}}]
    for index, block in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | starts[index]},
            *({"type": "content_block_delta", "index": index, "delta": d} for d in deltas[index]),
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"stop_reason": "tool_use", "stop_sequence": None}
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return {**whole, **stop, "content": blocks}, events


def responses():
    summary = {"type": "summary_text", "text": THOUGHT}
    reasoning = {"type": "reasoning", "id": "rs_1", "encrypted_content": SIGNATURE}
    text = {"type": "output_text", "text": TEXT, "annotations": []}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_13812345678", "name": "send"}
    output = [
        {**reasoning, "summary": [summary]},
        {**message, "content": [text]},
        {**call, "arguments": ARGS},
    ]
    whole = {"id": "resp_1", "object": "response", "created_at": 0, "model": "m", "tools": []}
    whole |= {
        "status": "completed",
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
    }

    def event(kind, index, **fields):
        where = {"output_index": index, "item_id": output[index]["id"]}
        return {
            "type": f"response.{kind}",
            "summary_index": 0,
            "content_index": 0,
            **where,
            **fields,
        }

    return whole, [
        {"type": "response.created", "response": {**whole, "output": []}},
        event("output_item.added", 0, item={**reasoning, "summary": []}),
        event("reasoning_summary_part.added", 0, part={**summary, "text": ""}),
        *(event("reasoning_summary_text.delta", 0, delta=piece) for piece in thirds(THOUGHT)),
        event("output_item.done", 0, item=output[0]),
        event("output_item.added", 1, item={**message, "content": []}),
        *(event("output_text.delta", 1, delta=piece) for piece in thirds(TEXT)),
        event("output_text.done", 1, text=TEXT),
        event("output_item.added", 2, item={**call, "arguments": ""}),
        *(event("function_call_arguments.delta", 2, delta=piece) for piece in thirds(ARGS)),
        {"type": "response.completed", "response": whole},
    ]


class Provider(BaseHTTPRequestHandler):
    def log_message(self, *args):
        """Keep test output quiet."""

    def do_POST(self):
        self.server.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        whole, events = anthropic() if "messages" in self.path else responses()
        streams = self.server.body.get("stream")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
        self.end_headers()
        lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self.wfile.write(("".join(lines) if streams else json.dumps(whole)).encode())


@pytest.fixture(scope="module")
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["anthropic", "anthropic v1", "responses", "responses v1"])
def model(request, provider):
    options = {
        "model": "m",
        "api_key": "unused",
        "base_url": f"http://127.0.0.1:{provider.server_port}",
    }
    if request.param.endswith("v1"):
        options["output_version"] = "v1"
    if request.param.startswith("anthropic"):
        return ChatAnthropic(thinking={"type": "enabled", "budget_tokens": 1024}, **options)
    return ChatOpenAI(use_responses_api=True, **options)


def next_request(model, provider, message):
    result = ToolMessage("sent", tool_call_id=message.tool_calls[0]["id"])
    (InputGuard(PII()) | model).invoke([HumanMessage("hi"), message, result])
    return provider.body


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize("streams", [False, True])
def test_the_next_turn_is_the_unguarded_one_but_for_the_address(model, provider, streams, held):
    def answer(target, streams):
        first, *rest = list(target.stream("hi")) if streams else [target.invoke("hi")]
        return first + rest if rest else first

    judges = [lambda request: Result.success()] if held else []
    guarded = answer(OutputGuard(PII(), *judges).wrap(model), streams)
    assert EMAIL not in repr(guarded)
    assert (guarded.text, guarded.tool_calls[0]["args"]) == (
        "Asking <EMAIL_ADDRESS>",
        {"to": "<EMAIL_ADDRESS>"},
    )
    body = next_request(model, provider, guarded)
    assert "I should ask <EMAIL_ADDRESS>" in str(body)
    assert SIGNATURE in str(body)
    assert EMAIL not in str(body)
    assert body == next_request(model, provider, answer(model, streams and not held))


def test_a_graph_streams_what_it_stores(model):
    use = Use("nodes", model)
    events = list(
        use.build(None, OutputGuard(PII())).stream(
            use.input("hi"), stream_mode=["messages", "values"]
        )
    )
    first, *rest = (data[0] for kind, data in events if kind == "messages")
    streamed, stored = first + rest, events[-1][1]["messages"][-1]
    assert EMAIL not in repr([streamed, stored])
    assert (streamed.text, streamed.tool_calls, streamed.id) == (
        stored.text,
        stored.tool_calls,
        stored.id,
    )
