"""Who may talk to the app: whoever has its address, from this machine, and no page of another site."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..export.report.page import policy

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, since a tunnel may change it


class Guard:
    """Middleware that checks every request's Host, Origin and token, and hardens every response.

    The token travels in each URL. A cookie would also be sent to other programs' ports on this machine.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()
        self._headers = {
            "Content-Security-Policy": f"{policy(served=True)}; frame-ancestors 'none'",
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(Request(scope))
        app = self._app if refusal is None else PlainTextResponse(refusal, 403)
        await app(scope, receive, hardened)

    def _refusal(self, request: Request) -> str | None:
        host = request.headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return "graphclust answers only as 127.0.0.1 or localhost."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "graphclust answers only its own page."
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token):
            return "Open the whole address that `graphclust serve` printed. Its token is new at each start."
        return None
