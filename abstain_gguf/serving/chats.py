"""A chat over HTTP, in either protocol: admit it, read it, and answer whole or as a stream."""

import asyncio
import json
import time
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from abstain_gguf.core import AbstainError, InputError, Json, TooLongError
from abstain_gguf.formats.documents import parse_json
from abstain_gguf.routing.router import Router
from abstain_gguf.serving.job import BadReplyError, Event, Job
from abstain_gguf.serving.metrics import Metrics
from abstain_gguf.serving.ollama import Ollama
from abstain_gguf.serving.openai import OpenAI
from abstain_gguf.serving.orders import Done
from abstain_gguf.serving.worker import Worker

MOST_BYTES = 4 << 20  # of a body
PATIENCE = 30  # seconds for a client to send its body, or to take a part of a stream
_GONE = 499  # as nginx counts a client that left

type Exchange = OpenAI | Ollama


class RefusedError(AbstainError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def protocol_of(path: str) -> type[Exchange]:
    return Ollama if path.startswith("/api/") else OpenAI


def json_response(value: Json, status: int = 200) -> Response:
    return Response(
        json.dumps(value), status, {"Retry-After": "1"} if status == 429 else None, "application/json"
    )


class Chats:
    """An ASGI app. Its headers wait for the first text, so that an early fault has its proper status."""

    def __init__(
        self, router: Router, worker: Worker, metrics: Metrics, name: str, queue: int, max_tokens: int
    ) -> None:
        self._router, self._worker, self._metrics = router, worker, metrics
        self._name, self._most, self._max_tokens, self._open = name, queue, max_tokens, 0
        metrics.open.set_function(lambda: self._open)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        protocol, start = protocol_of(scope["path"]), time.perf_counter()
        self._open += 1
        try:
            if self._open > self._most:
                raise RefusedError(429, f"The queue is full, at {self._most} requests. Try again shortly.")
            exchange = protocol(await _body(Request(scope, receive)), self._name)
            status = await self._answer(exchange, scope, receive, send)
        except ClientDisconnect, TimeoutError:
            status = _GONE
        except Exception as error:
            status, body = _failure(protocol, error)
            await json_response(body, status)(scope, receive, send)
        finally:
            self._open -= 1
        self._metrics.requests.labels(protocol.name, status).inc()
        if status == 200:
            self._metrics.seconds.observe(time.perf_counter() - start)

    async def _answer(self, exchange: Exchange, scope: Scope, receive: Receive, send: Send) -> int:
        if exchange.order is None:
            await json_response(exchange.whole("", None))(scope, receive, send)
            return 200
        loop, events = asyncio.get_running_loop(), asyncio.Queue[Event]()

        def deliver(event: Event) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(events.put_nowait, event)

        async def watch() -> None:
            await receive()  # after the body, only the end of the connection can come
            events.put_nowait(ClientDisconnect())

        job, watching = (
            Job(exchange.order, self._router, self._max_tokens, deliver),
            asyncio.create_task(watch()),
        )
        self._worker.submit(job)
        try:
            if exchange.order.stream:
                return await self._stream(exchange, events, send)
            parts = []
            while isinstance(event := await events.get(), str):
                parts.append(event)
            await json_response(exchange.whole("".join(parts), self._counted(event)))(scope, receive, send)
            return 200
        finally:
            job.cancelled = True
            watching.cancel()

    async def _stream(self, exchange: Exchange, events: asyncio.Queue[Event], send: Send) -> int:
        async def write(values: list[Json] | list[Json | str], *, more: bool) -> None:
            text = "".join(exchange.framed(it if isinstance(it, str) else json.dumps(it)) for it in values)
            async with asyncio.timeout(PATIENCE):
                await send({"type": "http.response.body", "body": text.encode(), "more_body": more})

        if isinstance(event := await events.get(), Exception):
            raise event
        headers = [(b"content-type", exchange.stream_type.encode()), (b"cache-control", b"no-cache")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        while isinstance(event, str):
            await write(exchange.part(event), more=True)
            event = await events.get()
        if isinstance(event, Done | ClientDisconnect):
            await write(exchange.last(self._counted(event)), more=False)
            return 200
        status, body = _failure(type(exchange), event)
        await write([body], more=False)
        return status

    def _counted(self, last: Done | Exception) -> Done:
        if isinstance(last, Exception):
            raise last
        self._metrics.outcomes.labels(last.decision["outcome"]).inc()
        self._metrics.tokens.labels("prompt").inc(last.prompt_tokens)
        self._metrics.tokens.labels("completion").inc(last.completion_tokens)
        return last


async def _body(request: Request) -> Json:
    data, too_large = bytearray(), RefusedError(413, f"The body is over the limit of {MOST_BYTES >> 20} MiB.")
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_large
    try:
        async with asyncio.timeout(PATIENCE):
            async for chunk in request.stream():
                data += chunk
                if len(data) > MOST_BYTES:
                    raise too_large
        body = parse_json(data.decode("utf-8-sig"), "The request")
    except TimeoutError:
        raise RefusedError(408, f"The body did not arrive within {PATIENCE} seconds.") from None
    except UnicodeDecodeError:
        raise InputError("The request is not UTF-8 text.") from None
    if not isinstance(body, dict):
        raise InputError("The request must be a JSON object.")
    return body


def _failure(protocol: type[Exchange], error: Exception) -> tuple[int, Json]:
    known = {InputError: 400, BadReplyError: 422}
    status = next(
        (it for kind, it in known.items() if isinstance(error, kind)), getattr(error, "status", 500)
    )
    message = (
        str(error) if isinstance(error, AbstainError) else f"The server failed on a {type(error).__name__}."
    )
    return status, protocol.error(
        message, status, "context_length_exceeded" if isinstance(error, TooLongError) else None
    )
