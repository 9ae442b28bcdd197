"""Who may call: the holder of the local token, or of a JWT from the configured issuer."""

import hmac
from typing import TYPE_CHECKING

from rumen.errors import BadInputError, RefusedTokenError
from rumen.settings import Settings

if TYPE_CHECKING:
    from rumen.api.oidc import Issuer


class Tokens:
    def __init__(self, settings: Settings) -> None:
        own = settings.api_token.get_secret_value() if settings.api_token else None
        self._own = (own or settings.local_endpoints().get("RUMEN_API_TOKEN", "")).encode()
        self._issuer: Issuer | None = None
        if settings.oidc_issuer:
            from rumen.api import oidc

            self._issuer = oidc.Issuer(settings.oidc_issuer, settings.oidc_audience)
        elif not self._own:
            raise BadInputError(
                "The API has no token to check. Run `rumen up`, which makes one, or set RUMEN_API_TOKEN "
                "to a long random string."
            )

    async def may_write(self, authorization: bytes) -> bool:
        """Raises `RefusedTokenError` unless the caller may at least read."""
        scheme, _, token = authorization.partition(b" ")
        if scheme.lower() != b"bearer" or not (token := token.strip()):
            raise RefusedTokenError("Send `Authorization: Bearer TOKEN`. `rumen env` prints the local token.")
        if hmac.compare_digest(token, self._own):
            return True
        if self._issuer is None:
            raise RefusedTokenError("The token is wrong. `rumen env` prints the local one.")
        return await self._issuer.may_write(token)
