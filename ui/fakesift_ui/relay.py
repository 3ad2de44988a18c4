"""Media and downloads, passed on from the API under the visitor's own key and kept nowhere."""

import re

import httpx2
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse

from fakesift_ui.visits import Site

PREFIX = "/files"
_ALLOWED = re.compile(r"export|items/\w+/(preview|case|evidence(/\w[\w.-]*)?)", re.ASCII)
_PASSED = ("content-type", "content-length", "content-range", "content-disposition", "accept-ranges", "cache-control")


class Relay:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._http = httpx2.AsyncClient(base_url=f"{site.api_url}/v1/", timeout=300, trust_env=False)

    async def answer(self, request: Request) -> Response:
        if not (visit := self._site.visit(request.cookies)) or not _ALLOWED.fullmatch(
            path := request.path_params["path"]
        ):
            return PlainTextResponse("There is no such file.", 404)
        headers = {"authorization": f"Bearer {visit.key}", "range": request.headers.get("range", "")}
        asked = self._http.build_request("GET", path, params=request.url.query, headers=headers)
        try:
            found = await self._http.send(asked, stream=True)
        except httpx2.TransportError:
            return PlainTextResponse("The service is not answering.", 503)
        passed = {name: found.headers[name] for name in _PASSED if name in found.headers}
        return StreamingResponse(found.aiter_raw(), found.status_code, passed, background=BackgroundTask(found.aclose))
