"""Error responses, in each API's format."""

from aiohttp import web

_ANTHROPIC_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_OPENAI_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}


def is_anthropic(request: web.Request) -> bool:
    return request.path == "/v1/messages"


def error_response(request: web.Request, status: int, message: str, code: str | None = None) -> web.Response:
    kind = "api_error" if status >= 500 else "invalid_request_error"
    if is_anthropic(request):
        error = {"type": _ANTHROPIC_TYPES.get(status, kind), "message": message}
        return web.json_response({"type": "error", "error": error}, status=status)
    details = {
        "message": message,
        "type": code or kind,
        "param": None,
        "code": code or _OPENAI_CODES.get(status),
    }
    return web.json_response({"error": details}, status=status)


def billing_response(request: web.Request) -> web.Response:
    if is_anthropic(request):
        return error_response(request, 400, "Your credit balance is too low to access the Anthropic API.")
    return error_response(request, 429, "You exceeded your current quota.", "insufficient_quota")
