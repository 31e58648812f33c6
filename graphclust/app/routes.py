"""The app's URLs: the page, the catalog's answers as JSON, pictures, and edits."""

from collections.abc import Callable
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from ..core.errors import GraphclustError, InputError
from ..export.report import page
from ..export.report.catalog import Catalog
from .guard import Guard
from .workspace import StaleError, Workspace

THUMBNAIL, PHOTO = 256, 2048  # pixels
LONGEST_PAGE = 500


class Query:
    """The parameters of one request."""

    def __init__(self, given: QueryParams, catalog: Catalog) -> None:
        self._given = given
        self.level = self.number("level", catalog.level)
        self.page = {"start": max(self.number("start", 0), 0), "count": self.number("count", 60)}
        if not 0 <= self.page["count"] <= LONGEST_PAGE:
            raise InputError(f"count must be from 0 to {LONGEST_PAGE}")

    def text(self, name: str) -> str:
        return self._given.get(name, "")

    def number(self, name: str, default: int | None = None) -> int:
        return default if default is not None and not self.text(name) else self.numbers(name, 1)[0]

    def numbers(self, name: str, count: int | None = None) -> list[int]:
        """Whole numbers between commas: `count` of them, or a page at most."""
        try:
            found = [int(part) for part in self.text(name).split(",") if part]
        except ValueError:
            raise InputError(f"{name} takes whole numbers; got {self.text(name)!r}") from None
        if len(found) != (count or min(len(found), LONGEST_PAGE)) or any(abs(n) >= 2**62 for n in found):
            raise InputError(f"{name} is out of range; got {self.text(name)!r}")
        return found


ANSWERS: dict[str, Callable[[Catalog, Query], Any]] = {
    "clusters": lambda c, q: c.clusters(
        q.level, q.text("show"), q.text("query"), q.numbers("within", 2) if q.text("within") else (), **q.page
    ),
    "cluster": lambda c, q: c.cluster(q.level, q.number("id")),
    "members": lambda c, q: c.members(q.level, q.number("id"), q.text("reverse") == "true", **q.page),
    "similar": lambda c, q: c.similar(q.number("id")),
    "search": lambda c, q: c.search(q.text("query"), **q.page),
    "item": lambda c, q: c.item(q.text("id")),
    "items": lambda c, q: c.items(q.numbers("rows")),
    "questions": lambda c, q: c.questions,
    "map": lambda c, q: c.map(),
    "coloring": lambda c, q: c.coloring(q.level),
}


def application(workspace: Workspace, token: str) -> Starlette:
    """The ASGI application. Starlette runs its plain functions in threads, so that none holds up another."""

    def answer(request: Request) -> Response:
        name, catalog = request.path_params["name"], workspace.catalog
        if name not in ANSWERS:
            raise HTTPException(404)
        return JSONResponse(ANSWERS[name](catalog, Query(request.query_params, catalog)))

    def picture(request: Request) -> Response:
        """A request names an item, never a file."""
        records = workspace.catalog.records
        row, whole = records.row(request.query_params.get("id", "")), request.url.path == "/photo"
        made = records.pictures.photo(row, PHOTO) if whole else records.pictures.thumbnail(row, THUMBNAIL)
        if made is None:
            raise HTTPException(404, "the image cannot be read")
        return Response(made.data, 200, {"Cache-Control": "private, max-age=3600"}, made.media_type)

    async def edit(request: Request) -> Response:
        try:
            given = await request.json()
        except ValueError:
            raise InputError("an edit is a JSON object") from None
        return JSONResponse(await run_in_threadpool(workspace.edit, given))

    def refuse(request: Request, error: Exception) -> Response:
        status = 409 if isinstance(error, StaleError) else 400 if isinstance(error, InputError) else 500
        return PlainTextResponse(str(error), status)

    return Starlette(
        routes=[
            Route("/", lambda request: HTMLResponse(page.html())),
            Route("/api/overview", lambda request: JSONResponse(workspace.overview())),
            Route("/api/edit", edit, methods=["POST"]),
            Route("/api/{name}", answer),
            Route("/thumbnail", picture),
            Route("/photo", picture),
        ],
        middleware=[Middleware(Guard, token=token)],
        exception_handlers={GraphclustError: refuse},
    )
