"""The routes, and who may use them."""

from __future__ import annotations

import asyncio
import re
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as Event

from derive.message import LANGUAGES, Message, translate
from reports.server import views
from reports.server.form import MOST_BYTES
from reports.server.workers import WorkerLost, Workers

_HERE = Path(__file__).parent
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # any port, since ssh may forward another
_HEADERS = {
    # Formulas and plots carry styles of their own. No script runs but the page's, and nothing is fetched.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def _language(request: Request) -> str:
    """The one in the address, or else the browser's first that there is a catalogue for."""
    liked = re.findall(r"(?:^|,)\s*([a-z]+)", request.headers.get("accept-language", ""))
    return next((lang for lang in (request.query_params.get("lang"), *liked) if lang in LANGUAGES), "en")


class _OwnPageOnly:
    """A site that points its name at this machine shows in Host, and one that calls it shows in Origin."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(event: Event) -> None:
            if event["type"] == "http.response.start":
                MutableHeaders(scope=event).update(_HEADERS)
            await send(event)

        headers, app = Headers(scope=scope), self.app
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            app = PlainTextResponse(translate(Message("page.foreign"), _language(Request(scope))), 403)
        await app(scope, receive, with_headers)


class _Answer(Response):
    """A line of JSON for each part, as it is found. The browser cancels the job by hanging up."""

    def __init__(self, workers: Workers, request: bytes, lang: str) -> None:
        self.workers, self.request, self.lang = workers, request, lang

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def give(part: bytes, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": part, "more_body": more})

        headers = [(b"content-type", b"application/x-ndjson")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        job, hung_up = (
            asyncio.create_task(self.workers.run(self.request, give)),
            asyncio.ensure_future(receive()),
        )
        hung_up.add_done_callback(lambda _: job.cancel())
        last = b""
        try:
            await job
        except TimeoutError:
            last = views.problem(Message("page.timed-out", seconds=self.workers.time_limit), self.lang)
        except WorkerLost:
            last = views.problem(Message("page.worker-lost"), self.lang)
        except asyncio.CancelledError:
            if not hung_up.done():
                raise
        finally:
            hung_up.cancel()
        await give(last, more=False)


def application(workers: Workers) -> Starlette:
    async def page(request: Request) -> Response:
        return HTMLResponse(views.page(_language(request)))

    async def run(request: Request) -> Response:
        lang, body = _language(request), bytearray()
        too_large = Response(views.problem(Message("page.too-large", limit=MOST_BYTES // 10**6), lang), 413)
        if int(request.headers.get("content-length", 0)) > MOST_BYTES:
            return too_large
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > MOST_BYTES:
                    return too_large
        except ClientDisconnect:
            return Response(status_code=400)
        return _Answer(workers, f"{lang}\n".encode() + body, lang)

    routes = [
        Route("/", page),
        Route("/run", run, methods=["POST"]),
        Route("/report.css", lambda _: Response(views.report_style(), media_type="text/css")),
        Mount("/static", _Static(directory=_HERE / "static")),
        Mount("/fonts", StaticFiles(directory=_HERE.parent / "assets")),
    ]
    return Starlette(routes=routes, middleware=[Middleware(_OwnPageOnly)])


class _Static(StaticFiles):
    """Windows' registry may call a script plain text, which a browser would then refuse to run."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if path.endswith(".js"):
            response.headers["content-type"] = "text/javascript; charset=utf-8"
        return response


class Server(uvicorn.Server):
    def __init__(self, time_limit: float, ready: Callable[[], object]) -> None:
        self.workers, self.ready = Workers(time_limit), ready
        config = uvicorn.Config(
            application(self.workers),
            lifespan="off",
            ws="none",
            proxy_headers=False,
            log_level="error",
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self.workers.start()
        await super().startup(sockets)
        self.ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.workers.close()  # first, so that no job keeps its connection open
        await super().shutdown(sockets)
