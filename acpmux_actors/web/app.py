"""The routes. The guard has seen each request before it comes here."""

from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from acpmux_actors.client import Refusal
from acpmux_actors.view.text import harmless
from acpmux_actors.web import actions, views
from acpmux_actors.web.feed import SwarmFeed
from acpmux_actors.web.guard import refused
from acpmux_actors.web.markup import TEMPLATES
from acpmux_actors.web.page import OpenPage

STATIC = Path(__file__).with_name("static")


def application(feed: SwarmFeed) -> Starlette:
    for name in TEMPLATES.list_templates():  # compiled now, and not while someone waits for a view
        TEMPLATES.get_template(name)
    forms = actions.DoneForms(feed.client)

    async def shell(request: Request) -> Response:
        return FileResponse(STATIC / "shell.html")

    async def admitted(request: Request) -> Response:
        return Response(status_code=204)

    async def view(request: Request) -> Response:
        page = OpenPage(feed, request.path_params["path"], request.query_params)
        return StreamingResponse(page.updates(views.draw), media_type="application/x-ndjson")

    async def act(request: Request) -> Response:
        fields = msgspec.json.decode(await request.body(), type=dict[str, str])
        return JSONResponse(await forms.submit(request.path_params["name"], fields))

    async def on_refusal(request: Request, error: Exception) -> Response:
        return refused(400, harmless(str(error)))

    routes = [
        Route("/api/check", admitted, methods=["POST"]),
        Route("/api/keep", admitted, methods=["POST"]),
        Route("/api/view/{path:path}", view, methods=["POST"]),
        Route("/api/act/{name}", act, methods=["POST"]),
        Mount("/static", StaticFiles(directory=STATIC)),
        Route("/{path:path}", shell),
    ]
    handlers = dict.fromkeys((Refusal, msgspec.DecodeError, UnicodeDecodeError), on_refusal)
    return Starlette(routes=routes, exception_handlers=handlers)
