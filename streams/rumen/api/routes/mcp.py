"""`POST /mcp`. It speaks JSON-RPC, so the OpenAPI document leaves it out."""

import asyncio
from importlib import import_module

from fastapi import APIRouter, HTTPException, Request, Response

from rumen.api.guard import MCP
from rumen.api.hosts import host_of
from rumen.api.inputs import Asker, Rumen

router = APIRouter(include_in_schema=False)


@router.post(MCP)
async def mcp(request: Request, rumen: Rumen, caller: Asker, allow_forget: bool = False) -> Response:
    if (origin := request.headers.get("origin")) and host_of(origin) != request.url.hostname:
        raise HTTPException(403, "MCP takes no request from another site's page.")
    # The SDK is slow to import, and most servers never need it.
    await asyncio.to_thread(import_module, "rumen.api.mcp_over_http")
    from rumen.api.mcp_over_http import Exchange

    return Exchange(await request.body(), rumen, may_write=caller.may_write, allow_forget=allow_forget)
