"""Who may call: the holder of the local token, of a space's token, or of a JWT from the configured issuer."""

import hmac
from typing import TYPE_CHECKING

from rumen.api.caller import Caller
from rumen.api.services import Services
from rumen.errors import BadInputError, NotRunningError, RefusedTokenError, RumenError
from rumen.ops import space_tokens
from rumen.settings import Settings

if TYPE_CHECKING:
    from rumen.api.oidc import Issuer

_OPERATOR = Caller(may_write=True)
_PREFIX = space_tokens.PREFIX.encode()


class Tokens:
    def __init__(self, settings: Settings) -> None:
        own = settings.api_token.get_secret_value() if settings.api_token else None
        self._own = (own or settings.local_endpoints().get("RUMEN_API_TOKEN", "")).encode()
        self._issuer: Issuer | None = None
        if self._own.strip().startswith(_PREFIX):
            raise BadInputError(
                "Bad setting. RUMEN_API_TOKEN holds a space's token, which a server would take for the operator's. "
                "Unset it, or set it to a long random string."
            )
        if settings.oidc_issuer:
            from rumen.api import oidc

            self._issuer = oidc.Issuer(settings.oidc_issuer, settings.oidc_audience, settings.oidc_space_claim)
        elif not self._own:
            raise BadInputError(
                "The API has no token to check. Run `rumen up`, which makes one, or set RUMEN_API_TOKEN "
                "to a long random string."
            )

    async def caller(self, authorization: bytes, services: Services) -> Caller:
        """Raises `RefusedTokenError` unless the caller may at least read."""
        token = _bearer(authorization)
        if hmac.compare_digest(token, self._own):
            return _OPERATOR
        if token.startswith(_PREFIX):
            return await _holder(token, services)
        if self._issuer is None:
            raise RefusedTokenError("The token is wrong. `rumen env` prints the local one.")
        return await self._issuer.caller(token)


async def refuse_revoked(authorization: bytes, services: Services) -> None:
    """For a request that lasts."""
    if (token := _bearer(authorization)).startswith(_PREFIX):
        await _holder(token, services)


def _bearer(authorization: bytes) -> bytes:
    scheme, _, token = authorization.partition(b" ")
    if scheme.lower() != b"bearer" or not (token := token.strip()):
        raise RefusedTokenError("Send `Authorization: Bearer TOKEN`. `rumen env` prints the local token.")
    return token


async def _holder(token: bytes, services: Services) -> Caller:
    """Nothing is cached, so revoking takes effect at once."""
    try:
        async with services.transaction(live=True) as conn:
            grant = await space_tokens.find(conn, token)
    except RumenError:  # Anyone may get this far, and the cause names the store's address.
        raise NotRunningError("The token cannot be checked while the store is away. Try again.") from None
    if grant is None:
        raise RefusedTokenError("The token is wrong, or has been revoked. Ask the operator for a new one.")
    return Caller(not grant.read_only, grant.space)
