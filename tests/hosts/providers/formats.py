"""Each provider's LangChain model, and its wire format.

`whole` and `events` write a reply. `turns` reads a request, and enforces the provider's own rules.
Every model has a dummy key and a loopback endpoint, so that none looks for either elsewhere.
"""

import json
import struct
import zlib

from tests.hosts.providers.server import SIGNATURE, Turn, require
from tests.hosts.providers.signing import check_thinking, signed_thinking

SOURCE = "https://example.org/atlas"


def pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


def around_citation(reply):
    """Pairs of a text and whether it is cited, for providers whose citations cover a block."""
    parts = reply.text.partition(reply.cited) if reply.cited else [reply.text]
    return [(text, index == 1) for index, text in enumerate(parts) if text]


def logprobs(text):
    return [
        {"token": piece, "logprob": -0.1, "bytes": list(piece.encode()), "top_logprobs": []}
        for piece in pieces(text)
    ]


class Provider:
    thinking = ()
    """The options that turn reasoning on."""
    signs = True

    def forget(self):
        """Drop what is stored between requests."""

    def encode(self, events):
        names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        lines = (f"{n}data: {json.dumps(e)}\n\n" for n, e in zip(names, events, strict=True))
        return "text/event-stream", "".join(lines).encode()


class OpenAIChat(Provider):
    package, endings, signs = "langchain_openai", ("length", "content_filter"), False

    def model(self, url, **options):
        from langchain_openai import ChatOpenAI

        return ChatOpenAI(model="gpt-4.1", base_url=url, api_key="x", stream_usage=True, **options)

    def turns(self, body):
        return [
            Turn(
                message["role"],
                [call["id"] for call in message.get("tool_calls", ())],
                [message["tool_call_id"]] if message["role"] == "tool" else [],
            )
            for message in body["messages"]
        ]

    def whole(self, reply, number, body):
        message = {"role": "assistant", "content": reply.text or None}
        if reply.thought:
            message["reasoning_content"] = reply.thought
        if reply.spoken:
            audio = {"id": "audio_1", "data": "AAAA", "expires_at": 1, "transcript": reply.text}
            message |= {"content": None, "audio": audio}
        if reply.call:
            function = {"name": reply.call[0], "arguments": json.dumps(reply.call[1])}
            call = {"id": f"call_1381234567{number}", "type": "function", "function": function}
            message["tool_calls"] = [call]
        choice = {
            "index": 0,
            "message": message,
            "finish_reason": "tool_calls" if reply.call else reply.ending,
            "logprobs": {"content": logprobs(reply.text)} if body.get("logprobs") else None,
        }
        return {
            "id": f"chatcmpl-{number}",
            "created": 1,
            "model": body["model"],
            "object": "chat.completion",
            "system_fingerprint": "fp_1",
            "choices": [choice],
            "usage": {"prompt_tokens": 3, "completion_tokens": 4, "total_tokens": 7},
        }

    def events(self, reply, number, body):
        head = self.whole(reply, number, body) | {"object": "chat.completion.chunk"}
        (choice,), usage = head.pop("choices"), head.pop("usage")
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"reasoning_content": piece} for piece in pieces(reply.thought)]
        deltas += [{"content": piece} for piece in pieces(reply.text)]
        for call in choice["message"].get("tool_calls", ()):
            arguments = pieces(call["function"].pop("arguments"))
            parts = [call, *({"function": {"arguments": piece}} for piece in arguments)]
            deltas += [{"tool_calls": [{"index": 0, **part}]} for part in parts]
        choices = [{"index": 0, "delta": delta} for delta in deltas]
        for each in choices if body.get("logprobs") else ():
            each["logprobs"] = {"content": logprobs(each["delta"].get("content", ""))}
        events = [{**head, "choices": [each]} for each in choices]
        if reply.ending == "dropped":
            return events
        last = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
        return [*events, {**head, "choices": [last]}, {**head, "choices": [], "usage": usage}]


class DeepSeek(OpenAIChat):
    package = "langchain_deepseek"
    endings = ("length", "content_filter", "insufficient_system_resource")

    def model(self, url, **options):
        from langchain_deepseek import ChatDeepSeek

        return ChatDeepSeek(model="deepseek-chat", api_base=url, api_key="x", **options)


class OpenAIResponses(Provider):
    package, endings = "langchain_openai", ("max_output_tokens", "content_filter")

    def model(self, url, **options):
        from langchain_openai import ChatOpenAI

        return ChatOpenAI(model="o3", base_url=url, api_key="x", use_responses_api=True, **options)

    def forget(self):
        self.stored, self.follower, self.context = {None: []}, {}, []

    def turns(self, body):
        require(body.get("previous_response_id") in self.stored, "no such previous response")
        self.context = self.stored[body.get("previous_response_id")] + body["input"]
        turns, before = [], {}
        for item in self.context:
            if before.get("type") == "reasoning" or item.get("id") in self.follower.values():
                paired = item.get("id") and item["id"] == self.follower.get(before.get("id"))
                require(paired, "a reasoning item and the item after it must be sent together")
            if item["type"] == "reasoning":
                require(item.get("encrypted_content") == SIGNATURE, "bad encrypted content")
            role = "tool" if "output" in item else item.get("role", "assistant")
            is_new = item["type"] == before.get("type") == "message"
            if is_new or not turns or turns[-1].role != role:
                turns.append(Turn(role))
            if "call_id" in item:
                (turns[-1].results if role == "tool" else turns[-1].calls).append(item["call_id"])
            before = item
        return turns

    def whole(self, reply, number, body):
        def said(name, text, notes=(), **more):
            part = {"type": "output_text", "text": text, "annotations": list(notes)}
            item = {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": [part]}
            return {**item, "status": "completed", **more}

        def after_thought(item):
            self.follower[name := f"rs_{item['id']}"] = item["id"]
            summary = [{"type": "summary_text", "text": reply.thought}]
            thought = {"type": "reasoning", "id": name, "summary": summary}
            return [{**thought, "encrypted_content": SIGNATURE}, item]

        start = reply.text.find(reply.cited)
        note = {"type": "url_citation", "url": SOURCE, "title": "Atlas", "start_index": start}
        notes = [{**note, "end_index": start + len(reply.cited)}] if reply.cited else []
        phase = {"phase": "final_answer"} if reply.preamble else {}
        output = [said(number, reply.text, notes, **phase)] if reply.text else []
        if reply.call:
            call = {"type": "function_call", "id": f"fc_{number}", "name": reply.call[0]}
            arguments = json.dumps(reply.call[1])
            output.append({**call, "call_id": f"call_1381234567{number}", "arguments": arguments})
        if reply.thought:
            output[:1] = after_thought(output[0])
        if reply.preamble:
            output[:0] = after_thought(said(f"{number}a", reply.preamble, phase="commentary"))
        self.stored[f"resp_{number}"] = self.context + output
        is_whole = reply.ending == "stop"
        return {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 1,
            "model": "o3",
            "output": output,
            "tools": [],
            "tool_choice": "auto",
            "parallel_tool_calls": True,
            "status": "completed" if is_whole else "incomplete",
            "incomplete_details": None if is_whole else {"reason": reply.ending},
            "metadata": {"note": reply.note},
            "text": body.get("text"),
            "usage": {"input_tokens": 3, "output_tokens": 4, "total_tokens": 7},
        }

    def events(self, reply, number, body):
        whole = self.whole(reply, number, body)
        opening = {**whole, "output": [], "status": "in_progress", "usage": None}
        events = [{"type": "response.created", "response": opening}]
        for index, item in enumerate(whole["output"]):
            where = {"output_index": index, "item_id": item["id"]}
            where |= {"summary_index": 0, "content_index": 0}
            events += [
                {"type": f"response.{kind}", **where, **fields}
                for kind, fields in [*self.steps(item), ("output_item.done", {"item": item})]
            ]
        if reply.ending == "dropped":
            return events[:-2]
        return [*events, {"type": f"response.{whole['status']}", "response": whole}]

    def steps(self, item):
        def deltas(kind, text):
            return [(f"{kind}.delta", {"delta": piece}) for piece in pieces(text)]

        if item["type"] == "reasoning":
            (part,) = item["summary"]
            yield "output_item.added", {"item": {**item, "summary": []}}
            yield "reasoning_summary_part.added", {"part": {**part, "text": ""}}
            yield from deltas("reasoning_summary_text", part["text"])
        elif item["type"] == "message":
            (part,) = item["content"]
            yield "output_item.added", {"item": {**item, "content": []}}
            yield "content_part.added", {"part": {**part, "text": "", "annotations": []}}
            yield from deltas("output_text", part["text"])
            for note in part["annotations"]:
                yield "output_text.annotation.added", {"annotation": note, "annotation_index": 0}
            yield "output_text.done", {"text": part["text"], "logprobs": []}
        else:
            yield "output_item.added", {"item": {**item, "arguments": ""}}
            yield from deltas("function_call_arguments", item["arguments"])


class Anthropic(Provider):
    package = "langchain_anthropic"
    endings = ("max_tokens", "model_context_window_exceeded", "refusal")
    thinking = (("thinking", {"type": "enabled", "budget_tokens": 1024}),)

    def model(self, url, **options):
        from langchain_anthropic import ChatAnthropic

        return ChatAnthropic(model="claude-sonnet-4-5", base_url=url, api_key="x", **options)

    def turns(self, body):
        check_thinking(body)
        turns = []
        for message in body["messages"]:
            require(message["content"], "a message must have content")
            blocks = [] if isinstance(message["content"], str) else message["content"]
            for block in blocks:
                require(block.get("text") != "", "a text block must not be empty")
            calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
            if calls and "thinking" in body and message is body["messages"][-2]:
                require("thinking" in blocks[0]["type"], "a tool call must keep its thinking")
            results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            turns.append(Turn(message["role"], calls, results))
        return turns

    def whole(self, reply, number, body):
        blocks = []
        if reply.thought and "thinking" in body:
            blocks += signed_thinking(body, reply.thought)
        citation = {"type": "char_location", "cited_text": reply.cited, "document_index": 0}
        citation |= {"document_title": "Atlas", "start_char_index": 40, "end_char_index": 45}
        for text, is_cited in around_citation(reply):
            block = {"type": "text", "text": text}
            blocks.append({**block, "citations": [citation]} if is_cited else block)
        if reply.call:
            call = {"type": "tool_use", "id": f"toolu_1381234567{number}", "name": reply.call[0]}
            blocks.append({**call, "input": reply.call[1]})
        ending = "refusal" if reply.note else reply.ending.replace("stop", "end_turn")
        details = {"type": "refusal", "category": "cyber", "explanation": reply.note or "Declined"}
        return {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "content": blocks,
            "model": body["model"],
            "usage": {"input_tokens": 3, "output_tokens": 4},
            "stop_reason": "tool_use" if reply.call else ending,
            "stop_details": details if ending == "refusal" else None,
        }

    def events(self, reply, number, body):
        whole = self.whole(reply, number, body)
        stop = {key: whole.pop(key) for key in ("stop_reason", "stop_details")}
        events = [{"type": "message_start", "message": {**whole, "content": []}}]
        for index, block in enumerate(whole["content"]):
            deltas = [("citations", "citation", each) for each in block.pop("citations", ())]
            for key in {"text", "thinking"} & block.keys():
                deltas += [(key, key, piece) for piece in pieces(block[key])]
                block[key] = ""
            if "signature" in block:
                deltas.append(("signature", "signature", block["signature"]))
                block["signature"] = ""
            if "input" in block:
                arguments, block["input"] = json.dumps(block["input"]), {}
                deltas += [("input_json", "partial_json", piece) for piece in pieces(arguments)]
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            for kind, key, value in deltas:
                delta = {"type": f"{kind}_delta", key: value}
                events.append({"type": "content_block_delta", "index": index, "delta": delta})
            events.append({"type": "content_block_stop", "index": index})
        if reply.ending == "dropped":
            return events[:-1]
        last = {"type": "message_delta", "delta": stop, "usage": whole["usage"]}
        return [*events, last, {"type": "message_stop"}]


class Gemini(Provider):
    package = "langchain_google_genai"
    endings = ("MAX_TOKENS", "SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII")
    thinking = (("include_thoughts", True),)

    def model(self, url, **options):
        from langchain_google_genai import ChatGoogleGenerativeAI

        return ChatGoogleGenerativeAI(
            model="gemini-3-flash-preview", base_url=url, api_key="x", vertexai=False, **options
        )

    def turns(self, body):
        turns = []
        for content in body["contents"]:
            require(parts := content.get("parts"), "a message must have parts")
            for part in parts:
                if "functionCall" in part or "thoughtSignature" in part:
                    signature = part.get("thoughtSignature", "").replace("_", "/")
                    require(signature == SIGNATURE, "bad thought signature")
            calls, results = (
                [part[key]["name"] for part in parts if key in part]
                for key in ("functionCall", "functionResponse")
            )
            role = "tool" if results else content["role"].replace("model", "assistant")
            turns.append(Turn(role, calls, results))
        return turns

    def whole(self, reply, number, body):
        if reply.ending == "blocked prompt":
            return {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
        parts = [{"text": reply.thought, "thought": True}] if reply.thought else []
        parts += [{"text": reply.text}] if reply.text else []
        if reply.call:
            call = {"id": f"call_1381234567{number}", "name": reply.call[0], "args": reply.call[1]}
            parts.append({"functionCall": call})
        if reply.thought or reply.call:
            parts[-1]["thoughtSignature"] = SIGNATURE
        candidate = {"content": {"role": "model", "parts": parts}}
        candidate["finishReason"] = reply.ending.upper()
        if reply.cited or reply.note:
            start, size = reply.text.encode().find(reply.cited.encode()), len(reply.cited.encode())
            segment = {"startIndex": start, "endIndex": start + size, "text": reply.cited}
            candidate["groundingMetadata"] = {
                "webSearchQueries": [reply.note or "atlas"],
                "groundingChunks": [{"web": {"uri": SOURCE, "title": "Atlas"}}],
                "groundingSupports": [{"segment": segment, "groundingChunkIndices": [0]}],
            }
        usage = {"promptTokenCount": 3, "candidatesTokenCount": 4, "totalTokenCount": 7}
        model = "gemini-3-flash-preview"
        return {"candidates": [candidate], "modelVersion": model, "usageMetadata": usage}

    def events(self, reply, number, body):
        whole = self.whole(reply, number, body)
        if "candidates" not in whole:
            return [whole]
        content, parts = whole["candidates"][0]["content"], []
        for part in content["parts"]:
            if "text" in part:
                signature = part.pop("thoughtSignature", None)
                parts += [{**part, "text": piece} for piece in pieces(part["text"])]
                parts += [{"text": "", "thoughtSignature": signature}] if signature else []
            else:
                parts.append(part)
        head = {"modelVersion": whole["modelVersion"]}
        events = [{**head, "candidates": [{"content": {**content, "parts": [p]}}]} for p in parts]
        content["parts"] = parts[-1:]
        return events if reply.ending == "dropped" else [*events[:-1], whole]


class Bedrock(Provider):
    package = "langchain_aws"
    endings = (
        *("max_tokens", "model_context_window_exceeded"),
        *("content_filtered", "guardrail_intervened"),
    )
    thinking = (("additional_model_request_fields", dict(Anthropic.thinking)),)

    def model(self, url, **options):
        from langchain_aws import ChatBedrockConverse

        return ChatBedrockConverse(
            model="us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            region_name="us-east-1",
            endpoint_url=url,
            aws_access_key_id="x",
            aws_secret_access_key="x",
            **options,
        )

    def thinks(self, body):
        return "thinking" in body.get("additionalModelRequestFields", ())

    def turns(self, body):
        turns = []
        for message in body["messages"]:
            require(blocks := message["content"], "a message must have content")
            for block in blocks:
                if thought := block.get("reasoningContent"):
                    require(thought["reasoningText"].get("signature") == SIGNATURE, "bad signature")
            calls, results = (
                [block[key]["toolUseId"] for block in blocks if key in block]
                for key in ("toolUse", "toolResult")
            )
            if calls and self.thinks(body) and message is body["messages"][-2]:
                require("reasoningContent" in blocks[0], "a tool call must keep its thinking")
            turns.append(Turn(message["role"], calls, results))
        return turns

    def whole(self, reply, number, body):
        blocks = []
        if reply.thought and self.thinks(body):
            thought = {"text": reply.thought, "signature": SIGNATURE}
            blocks.append({"reasoningContent": {"reasoningText": thought}})
        citation = {"title": "Atlas", "sourceContent": [{"text": reply.cited}]}
        citation["location"] = {"documentChar": {"documentIndex": 0, "start": 40, "end": 45}}
        for text, is_cited in around_citation(reply):
            cited = {"citationsContent": {"content": [{"text": text}], "citations": [citation]}}
            blocks.append(cited if is_cited else {"text": text})
        if reply.call:
            call = {"toolUseId": f"tooluse_1381234567{number}", "name": reply.call[0]}
            blocks.append({"toolUse": {**call, "input": reply.call[1]}})
        return {
            "output": {"message": {"role": "assistant", "content": blocks}},
            "stopReason": "tool_use" if reply.call else reply.ending.replace("stop", "end_turn"),
            "usage": {"inputTokens": 3, "outputTokens": 4, "totalTokens": 7},
            "metrics": {"latencyMs": 1},
            "trace": {"guardrail": {"actionReason": reply.note}},
        }

    def events(self, reply, number, body):
        whole = self.whole(reply, number, body)
        events = [("messageStart", {"role": "assistant"})]
        for index, block in enumerate(whole.pop("output")["message"]["content"]):
            where = {"contentBlockIndex": index}
            if call := block.get("toolUse"):
                arguments = json.dumps(call.pop("input"))
                events.append(("contentBlockStart", {**where, "start": block}))
                deltas = [{"toolUse": {"input": piece}} for piece in pieces(arguments)]
            elif "reasoningContent" in block:
                parts = [{"text": piece} for piece in pieces(reply.thought)]
                deltas = [{"reasoningContent": p} for p in [*parts, {"signature": SIGNATURE}]]
            else:
                deltas = [{"text": piece} for piece in pieces(block.get("text", reply.cited))]
                citations = block.get("citationsContent", {}).get("citations", ())
                deltas += [{"citation": citation} for citation in citations]
            events += [("contentBlockDelta", {**where, "delta": delta}) for delta in deltas]
            events.append(("contentBlockStop", where))
        if reply.ending == "dropped":
            return events[:-1]
        stop = {"stopReason": whole.pop("stopReason")}
        return [*events, ("messageStop", stop), ("metadata", whole)]

    def encode(self, events):
        """AWS's binary event stream: two lengths, headers and a payload, with two checksums."""

        def summed(data):
            return data + struct.pack(">I", zlib.crc32(data))

        def frame(kind, event):
            fields = {b":event-type": kind.encode(), b":message-type": b"event"}
            headers = b"".join(
                struct.pack(f">B{len(name)}sBH", len(name), name, 7, len(value)) + value
                for name, value in fields.items()
            )
            rest = headers + json.dumps(event).encode()
            return summed(summed(struct.pack(">II", len(rest) + 16, len(headers))) + rest)

        return "application/vnd.amazon.eventstream", b"".join(frame(*each) for each in events)


class Ollama(Provider):
    package, endings, signs = "langchain_ollama", ("length",), False
    thinking = (("reasoning", True),)

    def model(self, url, **options):
        from langchain_ollama import ChatOllama

        return ChatOllama(model="qwen3", base_url=url, num_ctx=8192, **options)

    def turns(self, body):
        # Its calls have no ids on the wire, so they pair by their order.
        return [
            Turn(m["role"], [0] * len(m.get("tool_calls", ())), [0] * (m["role"] == "tool"))
            for m in body["messages"]
        ]

    def events(self, reply, number, body):
        def event(**message):
            message = {"role": "assistant", "content": "", **message}
            scores = {"logprobs": logprobs(message["content"])} if body.get("logprobs") else {}
            return {"model": "qwen3", "message": message, "done": False, **scores}

        events = [event(thinking=piece) for piece in pieces(reply.thought)]
        events += [event(content=piece) for piece in pieces(reply.text)]
        if reply.call:
            function = {"name": reply.call[0], "arguments": reply.call[1]}
            events.append(event(tool_calls=[{"function": function}]))
        last = {"done": True, "done_reason": reply.ending, "total_duration": 9}
        last |= {"prompt_eval_count": 3, "eval_count": 4}
        return events if reply.ending == "dropped" else [*events, event() | last]

    def encode(self, events):
        return "application/x-ndjson", "".join(json.dumps(e) + "\n" for e in events).encode()


PROVIDERS = (OpenAIChat, OpenAIResponses, Anthropic, Gemini, Bedrock, Ollama, DeepSeek)
