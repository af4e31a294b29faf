"""Serves the page on loopback, to whoever has its link and to nobody else."""

import mimetypes
import secrets
import socket
from collections.abc import Awaitable, Callable

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from microcalc.errors import MicrocalcError
from microcalc.review.app import create_app
from microcalc.review.folder import Folder
from microcalc.review.store import Store

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; "
    "frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",  # No mammogram stays behind in the browser's cache.
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_OUT_OF_DATE = "this link is out of date; open the one that microcalc review last printed"
_NOTICE = """<!doctype html><html lang="en"><meta name="color-scheme" content="dark">
<title>microcalc review</title><h1>microcalc review</h1><p>{}. Your decisions are safe.</p>"""

# Windows often calls scripts text/plain, which browsers will not run.
mimetypes.add_type("text/javascript", ".js")


class Server:
    """Listens from the start, and answers from `run` until it is interrupted or stopped.

    Attributes:
        link: The page's address. Its port is `port`, or any free one if that is 0.
        single_use_link: Leads there once. It is for starting a browser, whose command line other
            users of the machine can read.
    """

    def __init__(self, folder: Folder, store: Store, port: int = 0) -> None:
        self._listener = _listen(port)
        token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        address = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.link, self.single_use_link = f"{address}/{token}/", f"{address}/{ticket}"
        app = _guarded(create_app(folder, store), token, tickets={f"/{ticket}"})
        config = uvicorn.Config(
            app, log_config=None, log_level="warning", ws="none", proxy_headers=False
        )
        config.load()
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        with self._listener:
            self._uvicorn.run([self._listener])

    def stop(self) -> None:
        """Ends `run`, from another thread."""
        self._uvicorn.should_exit = True


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise MicrocalcError(f"cannot use port {port} ({error.strerror}); try another") from error
    # Otherwise each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _guarded(page: FastAPI, token: str, tickets: set[str]) -> FastAPI:
    app = FastAPI(openapi_url=None)
    # The token leads the path. A cookie would also go to every other server on this machine.
    app.mount(f"/{token}", page)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        host, path = request.headers.get("host", ""), request.scope["path"]
        # Any port will do, as an SSH tunnel may change it.
        if host.partition(":")[0] not in ("127.0.0.1", "localhost"):
            response = _forbidden(request, "the page answers only as 127.0.0.1 or localhost")
        elif request.headers.get("origin") not in (None, f"http://{host}"):
            response = _forbidden(request, "the page answers no other site")
        elif secrets.compare_digest(path[1:].partition("/")[0].encode(), token.encode()):
            response = await answer(request)
        elif path in tickets:
            tickets.remove(path)
            response = RedirectResponse(f"/{token}/")
        else:
            response = _forbidden(request, _OUT_OF_DATE)
        response.headers.update(_HEADERS)
        return response

    return app


def _forbidden(request: Request, cause: str) -> Response:
    if "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(_NOTICE.format(cause.capitalize()), 403)
    return JSONResponse({"detail": cause}, 403)
