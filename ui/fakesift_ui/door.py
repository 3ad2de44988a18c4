"""What stands before Streamlit: signing in, and the headers that keep the page to itself.

Streamlit's own uploads and media ask for no key, so nothing reaches it without one.
"""

from importlib.resources import files
from urllib.parse import parse_qs, urlsplit

from jinja2 import Template
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fakesift_services.client import ApiError
from fakesift_ui.visits import Site

_PAGE = Template(files("fakesift_ui").joinpath("static/sign-in.html").read_text("utf-8"), autoescape=True)
_OPEN = "/_stcore/health"
_MOST_FORM_BYTES = 4096
_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; font-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "script-src 'self' 'unsafe-inline' 'wasm-unsafe-eval' blob:; frame-ancestors 'none'; form-action 'self'"
)
_HEADERS = [(b"content-security-policy", _POLICY.encode()), (b"x-content-type-options", b"nosniff")]


class Door:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        if scope["type"] == "lifespan" or not (answer := await self._instead(scope, receive)):
            await self._app(scope, receive, guarded)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await answer(scope, receive, guarded)

    async def _instead(self, scope: Scope, receive: Receive) -> Response | None:
        """None lets the request through."""
        connection = HTTPConnection(scope)
        # A page on another port would send the cookie too, and a strange origin sends Streamlit to the internet.
        if (origin := connection.headers.get("origin")) and urlsplit(origin).netloc != connection.headers.get("host"):
            return PlainTextResponse("This request comes from another site.", 403)
        if (asked := (scope.get("method"), scope["path"])) == ("POST", "/sign-in"):
            return await self._sign_in(Request(scope, receive))
        if asked == ("POST", "/sign-out"):
            self._site.sign_out(connection.cookies)
            (leaving := RedirectResponse("/", 303)).delete_cookie(self._site.cookie)
            return leaving
        if asked == ("GET", "/sign-in"):
            return RedirectResponse("/", 303)
        if scope["path"] == _OPEN or self._site.visit(connection.cookies):
            return None
        return self._form(None, 401 if "/" in scope["path"][1:] else 200)

    async def _sign_in(self, request: Request) -> Response:
        if int(request.headers.get("content-length", _MOST_FORM_BYTES)) >= _MOST_FORM_BYTES:
            return self._form("That is not a key.", 401)
        key = parse_qs((await request.body()).decode("latin-1")).get("key", [""])[0]
        try:
            token = await run_in_threadpool(self._site.sign_in, key)
        except ApiError as error:
            unavailable = error.status is None or error.status >= 500
            cause = "The service is not answering. Try again in a moment." if unavailable else str(error)
            return self._form(cause, error.status or 503)
        answer, secure = RedirectResponse("/", 303), request.headers.get("origin", "").startswith("https:")
        answer.set_cookie(self._site.cookie, token, httponly=True, samesite="lax", secure=secure)
        return answer

    def _form(self, cause: str | None, status: int) -> Response:
        return HTMLResponse(_PAGE.render(cause=cause, demo=self._site.demo), status, {"Cache-Control": "no-store"})
