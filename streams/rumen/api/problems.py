"""Every error as JSON: `{"detail": "the cause and the fix"}`."""

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from rumen.errors import BadInputError, ConflictError, NotFoundError

_FAULTS_SHOWN = 5


class Problem(BaseModel):
    detail: str


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status, headers)


async def explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        # Not the input itself, which may be large or private.
        faults = (f"{'.'.join(map(str, each['loc']))[:100]}: {each['msg']}" for each in error.errors()[:_FAULTS_SHOWN])
        return problem(422, "; ".join(faults))
    if isinstance(error, NotFoundError) and "id" in request.path_params:
        return problem(404, str(error))
    if isinstance(error, BadInputError):
        return problem(409 if isinstance(error, ConflictError) else 422, str(error))
    return problem(503, str(error), {"Retry-After": "1"})
