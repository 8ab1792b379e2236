"""How each provider's API spells a scripted reply, whole and as a stream."""

import json


def _halves(text):
    return [piece for piece in (text[: len(text) // 2], text[len(text) // 2 :]) if piece]


def _calls(served):
    for number, (name, arguments) in enumerate(served.reply.tool_calls):
        yield f"call_{served.id}_{number}", name, arguments


def _only(condition, **fields):
    return fields if condition else {}


class Chat:
    paths = ("/chat/completions",)

    def whole(self, served):
        reply = served.reply
        calls = [
            {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
            for call_id, name, given in _calls(served)
        ]
        message = {"role": "assistant", "content": reply.text or None}
        message |= _only(calls, tool_calls=calls) | _only(reply.reasoning, reasoning_content=reply.reasoning)
        finish = "length" if reply.truncated else "tool_calls" if calls else "stop"
        usage = {
            "prompt_tokens": reply.input_tokens,
            "completion_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
            "prompt_tokens_details": {"cached_tokens": reply.cached_tokens}
            | _only(reply.cache_write_tokens, cache_write_tokens=reply.cache_write_tokens),
        }
        if reply.reasoning_tokens is not None:
            usage["completion_tokens_details"] = {"reasoning_tokens": reply.reasoning_tokens}
        choices = [{"index": 0, "message": message, "finish_reason": finish}]
        return self._head(served, "chat.completion", choices) | _only(reply.report_usage, usage=usage)

    def events(self, served):
        whole = self.whole(served)
        choice = whole["choices"][0]
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"reasoning_content": piece} for piece in _halves(served.reply.reasoning)]
        deltas += [{"content": piece} for piece in _halves(served.reply.text)]
        for index, call in enumerate(choice["message"].get("tool_calls", ())):
            function = call["function"]
            pieces = [call | {"function": {"name": function["name"], "arguments": ""}}]
            pieces += [{"function": {"arguments": piece}} for piece in _halves(function["arguments"])]
            deltas += [{"tool_calls": [piece | {"index": index}]} for piece in pieces]
        for delta in [*deltas, {}]:
            step = {"index": 0, "delta": delta, "finish_reason": None if delta else choice["finish_reason"]}
            yield self._head(served, "chat.completion.chunk", [step])
        if "usage" in whole and (served.request.body.get("stream_options") or {}).get("include_usage"):
            yield self._head(served, "chat.completion.chunk", []) | {"usage": whole["usage"]}
        yield "[DONE]"

    def _head(self, served, kind, choices):
        return {
            "id": served.id,
            "object": kind,
            "created": 1,
            "model": served.request.model,
            "choices": choices,
        }


class Responses:
    paths = ("/responses",)

    def whole(self, served):
        reply, output = served.reply, []
        if reply.reasoning:
            summary = [{"type": "summary_text", "text": reply.reasoning}]
            output.append({"type": "reasoning", "id": f"rs_{served.id}", "summary": summary})
        if reply.text:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            message = {"type": "message", "id": f"msg_{served.id}", "role": "assistant", "content": content}
            output.append(message | {"status": "completed"})
        for call_id, name, given in _calls(served):
            call = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name}
            output.append(call | {"arguments": json.dumps(given), "status": "completed"})
        usage = {
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
            "input_tokens_details": {
                "cached_tokens": reply.cached_tokens,
                "cache_write_tokens": reply.cache_write_tokens,
            },
            "output_tokens_details": {"reasoning_tokens": reply.reasoning_tokens or 0},
        }
        return {
            "id": served.id,
            "object": "response",
            "created_at": 1,
            "model": served.request.model,
            "status": "incomplete" if reply.truncated else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if reply.truncated else None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": usage if reply.report_usage else None,
        }

    def events(self, served):
        return (event | {"sequence_number": n} for n, event in enumerate(self._events(self.whole(served))))

    def _events(self, whole):
        begun = whole | {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
        yield {"type": "response.created", "response": begun}
        for index, item in enumerate(whole["output"]):
            empty = item | _only("content" in item, content=[])
            yield {"type": "response.output_item.added", "output_index": index, "item": empty}
            for part in item.get("content", ()):
                place = {"item_id": item["id"], "output_index": index, "content_index": 0}
                yield {"type": "response.content_part.added", "part": part | {"text": ""}, **place}
                for piece in _halves(part["text"]):
                    yield {"type": "response.output_text.delta", "delta": piece, "logprobs": [], **place}
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        yield {"type": f"response.{whole['status']}", "response": whole}


class Anthropic:
    paths = ("/messages",)

    def whole(self, served):
        reply = served.reply
        content = [{"type": "thinking", "thinking": reply.reasoning, "signature": "s"}] * bool(
            reply.reasoning
        )
        content += [{"type": "text", "text": reply.text}] * bool(reply.text)
        content += [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in _calls(served)]
        usage = {
            "input_tokens": reply.input_tokens - reply.cached_tokens - reply.cache_write_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "cache_creation_input_tokens": reply.cache_write_tokens,
            "output_tokens": reply.output_tokens,
        }
        if reply.reasoning_tokens is not None:
            usage["output_tokens_details"] = {"thinking_tokens": reply.reasoning_tokens}
        return {
            "id": served.id,
            "type": "message",
            "role": "assistant",
            "model": served.request.model,
            "content": content,
            "stop_reason": "max_tokens"
            if reply.truncated
            else "tool_use"
            if reply.tool_calls
            else "end_turn",
            "stop_sequence": None,
            "usage": usage,
        }

    def events(self, served):
        whole = self.whole(served)
        first = {key: value for key, value in whole["usage"].items() if "input" in key}
        last = {key: value for key, value in whole["usage"].items() if "output" in key}
        begun = whole | {"content": [], "stop_reason": None, "usage": first | {"output_tokens": 1}}
        yield {"type": "message_start", "message": begun}
        for index, block in enumerate(whole["content"]):
            kind = block["type"]
            if kind == "tool_use":
                empty, pieces = {"input": {}}, _halves(json.dumps(block["input"]))
                deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
            else:
                empty, deltas = {kind: ""}, [{"type": f"{kind}_delta", kind: p} for p in _halves(block[kind])]
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": ending, "usage": last}
        yield {"type": "message_stop"}


class Gemini:
    paths = (":generateContent", ":streamGenerateContent")

    def whole(self, served):
        return self._response(served, self._parts(served, lambda text: [text] * bool(text)), last=True)

    def events(self, served):
        parts = self._parts(served, _halves)
        return [self._response(served, [part], last=n == len(parts)) for n, part in enumerate(parts, 1)]

    def _parts(self, served, cut):
        parts = [{"text": piece, "thought": True} for piece in cut(served.reply.reasoning)]
        parts += [{"text": piece} for piece in cut(served.reply.text)]
        return parts + [{"functionCall": {"name": name, "args": given}} for _, name, given in _calls(served)]

    def _response(self, served, parts, last):
        reply = served.reply
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}}
        candidate |= _only(last, finishReason="MAX_TOKENS" if reply.truncated else "STOP")
        usage = {
            "promptTokenCount": reply.input_tokens,
            "candidatesTokenCount": reply.output_tokens - (reply.reasoning_tokens or 0),
            "totalTokenCount": reply.input_tokens + reply.output_tokens,
            **_only(reply.cached_tokens, cachedContentTokenCount=reply.cached_tokens),
            **_only(reply.reasoning_tokens, thoughtsTokenCount=reply.reasoning_tokens),
        }
        head = {"responseId": served.id, "modelVersion": served.request.model, "candidates": [candidate]}
        return head | _only(last and reply.report_usage, usageMetadata=usage)


FORMATS = {"chat": Chat(), "responses": Responses(), "anthropic": Anthropic(), "gemini": Gemini()}
