"""The dashboard's files, which anyone may fetch, and what it needs to know of the installation."""

import os
from importlib.metadata import version
from pathlib import Path

import msgspec
from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from bearingwatch.models.geometry import CATALOGUE
from bearingwatch.service.api.context import Viewer
from bearingwatch.service.api.replies import answers, reply
from bearingwatch.service.demo import SIMULATED_VARIABLE

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses every way of turning a string into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), geolocation=(), microphone=()",
    # Asked for again each time, so that modules of two versions never meet after an upgrade.
    "Cache-Control": "no-cache",
}
_files = StaticFiles(directory=Path(__file__).parents[1] / "dashboard", follow_symlink=True)

router = APIRouter()


class About(msgspec.Struct):
    """`simulated`: this is the demo. `bearing_types`: the catalogue."""

    version: str
    simulated: bool
    bearing_types: list[str]


@router.get("/about", tags=["monitoring"], responses=answers(About))
async def get_about(_: Viewer) -> Response:
    """What this installation is."""
    return reply(About(version("bearingwatch"), SIMULATED_VARIABLE in os.environ, list(CATALOGUE)))


@router.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
@router.api_route("/docs", methods=["GET", "HEAD"], include_in_schema=False)
async def get_page(request: Request) -> Response:
    return await get_file(request, "index.html")


@router.get("/favicon.ico", include_in_schema=False)
async def get_icon(request: Request) -> Response:
    return await get_file(request, "icon.svg")


@router.api_route("/static/{name:path}", methods=["GET", "HEAD"], include_in_schema=False)
async def get_file(request: Request, name: str) -> Response:
    response = await _files.get_response(name, request.scope)
    response.headers.update(_HEADERS)
    return response
