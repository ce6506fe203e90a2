"""The routes, and running them on a socket."""

import signal
import socket
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from abstain_gguf.core import InputError, Json
from abstain_gguf.routing.router import Router
from abstain_gguf.serving import ollama, openai
from abstain_gguf.serving.chats import Chats, json_response, protocol_of
from abstain_gguf.serving.guard import Guard
from abstain_gguf.serving.job import Job
from abstain_gguf.serving.metrics import Metrics
from abstain_gguf.serving.worker import Worker


@dataclass(frozen=True)
class Limits:
    queue: int = 64  # requests that are running or waiting
    max_tokens: int = 1024  # of a reply, where the request names no limit


def make_app(router: Router, worker: Worker, guard: Guard, limits: Limits) -> ASGIApp:
    """Any model's name is accepted in a request, so that a client needs only a new base URL."""
    file, metrics = router.models.setup.model, Metrics(lambda: worker.flow.scheduler.reused)
    assert file
    chats = Chats(router, worker, metrics, file.name, limits.queue, limits.max_tokens)
    tag = ollama.model_tag(file, router.models.engine.model, worker.flow.limit)
    card = openai.model_card(file.name, file.path.stat().st_mtime)

    def fixed(path: str, value: Json, method: str = "GET") -> Route:
        return Route(path, json_response(value), methods=[method])

    async def figures(_: Request) -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    def unknown(request: Request, error: Exception) -> Response:
        status, message = (
            getattr(error, "status_code", 404),
            "Chats are POST /v1/chat/completions or /api/chat.",
        )
        return json_response(
            protocol_of(request.scope["path"]).error(f"This is not served. {message}", status), status
        )

    routes = [
        *(Route(path, chats, methods=["POST"]) for path in ("/v1/chat/completions", "/api/chat")),
        fixed("/v1/models", {"object": "list", "data": [card]}),
        fixed("/v1/models/{name:path}", card),
        *(fixed(path, {"models": [tag]}) for path in ("/api/tags", "/api/ps")),
        fixed("/api/show", ollama.model_sheet(tag), "POST"),
        fixed("/api/version", {"version": ollama.VERSION}),
        *(fixed(path, {"status": "ok"}) for path in ("/health", "/")),
        Route("/metrics", figures),
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: unknown})

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if refusal := guard.refusal(Headers(scope=scope), scope["path"]):
            status, message = refusal
            await json_response(protocol_of(scope["path"]).error(message, status), status)(
                scope, receive, send
            )
        else:
            await app(scope, receive, send)

    return CORSMiddleware(guarded, guard.origins, ["GET", "POST"], ["*"]) if guard.origins else guarded


def bound(host: str, port: int) -> socket.socket:
    """Before the models load, so that a port in use is found at once."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. See --host and --port."
        ) from None


def serve(
    router: Router,
    listener: socket.socket,
    guard: Guard,
    limits: Limits,
    record: Callable[[Job], None],
    ready: Callable[[], None],
) -> None:
    """Until SIGTERM or Ctrl-C, and then until what is running has finished."""
    with closing(Worker(router, record)) as worker:
        app = make_app(router, worker, guard, limits)
        # No log of its own, which would show paths and addresses.
        config = uvicorn.Config(
            app, log_level="critical", lifespan="off", ws="none", server_header=False, proxy_headers=False
        )
        server = uvicorn.Server(config)
        # uvicorn raises the signal again once it has stopped, which would end the process as a failure.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        ready()
        server.run([listener])
