"""Checks JWTs against the keys that an OpenID Connect issuer publishes."""

import asyncio
import math
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2
import jwt

from rumen.api.caller import Caller
from rumen.api.hosts import is_loopback
from rumen.errors import BadInputError, NotRunningError, RefusedTokenError
from rumen.logs import describe, logger
from rumen.settings import WRITE_SCOPE
from rumen.spaces import checked_space

# How long a key that the issuer has withdrawn may still be accepted.
KEYS_FRESH_SECONDS = 300
# However many tokens name an unknown key, the issuer is asked no more often than this.
REFETCH_SECONDS = 5
# A request whose key is held waits only for this much of a fetch.
GRACE_SECONDS = 0.5

_FETCH_SECONDS = 5
_CLOCK_SKEW_SECONDS = 5
# No HMAC: its key would be the published one.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
# Entra gives an application its rights as `roles`.
_SCOPE_CLAIMS = ("scope", "scp", "roles")
# Cognito writes a scope as RESOURCE/NAME.
_WRITE_SCOPES = (WRITE_SCOPE, WRITE_SCOPE.replace(":", "/"))

log = logger("api")


class Issuer:
    def __init__(self, url: str, audience: str | None, space_claim: str | None = None) -> None:
        if not audience:
            raise BadInputError(
                "Bad setting. RUMEN_OIDC_ISSUER needs RUMEN_OIDC_AUDIENCE, or a token for any of that "
                "issuer's applications would be accepted."
            )
        if not _is_protected(url):
            raise BadInputError("Bad setting. RUMEN_OIDC_ISSUER must be an https:// address, or http:// on loopback.")
        self._url = url
        self._audience = audience
        self._space_claim = space_claim
        self._keys: list[jwt.PyJWK] = []
        self._asked_at = self._fetched_at = -math.inf
        self._fetch: asyncio.Task[None] | None = None
        self._began_at = -math.inf

    async def caller(self, token: bytes) -> Caller:
        try:
            claims = await self._claims(token)
        except jwt.PyJWTError as error:
            raise RefusedTokenError(f"The token was refused ({type(error).__name__}). Get a new one.") from None
        if self._audience not in _audiences(claims):
            raise RefusedTokenError("The token is for another audience than RUMEN_OIDC_AUDIENCE. Get a new one.")
        may_write = any(word in _WRITE_SCOPES for name in _SCOPE_CLAIMS for word in _words(claims.get(name)))
        return Caller(may_write, _space(claims, self._space_claim) if self._space_claim else None)

    async def _claims(self, token: bytes) -> dict[str, Any]:
        header = jwt.get_unverified_header(token)
        if header.get("alg") not in _ALGORITHMS:
            raise jwt.InvalidAlgorithmError
        is_held = bool(self._named(header))
        if not is_held or time.monotonic() - self._fetched_at > KEYS_FRESH_SECONDS:
            await self._await_fetch(is_held=is_held)
        for key in self._named(header):
            with suppress(jwt.InvalidSignatureError, jwt.InvalidKeyError, TypeError):
                return jwt.decode(
                    token,
                    key.key,
                    _ALGORITHMS,
                    {"require": ["exp", "iss"], "verify_iat": False, "verify_aud": False},
                    issuer=self._url,
                    leeway=_CLOCK_SKEW_SECONDS,
                )
        raise jwt.InvalidSignatureError

    def _named(self, header: dict[str, Any]) -> list[jwt.PyJWK]:
        return [key for key in self._keys if header.get("kid") in (None, key.key_id)]

    async def _await_fetch(self, *, is_held: bool) -> None:
        """Requests share one fetch, which goes on without them."""
        now = time.monotonic()
        if self._fetch is None or (self._fetch.done() and now - self._asked_at >= REFETCH_SECONDS):
            self._fetch, self._began_at = asyncio.create_task(self._refresh()), now
        if not self._fetch.done():
            await asyncio.wait([self._fetch], timeout=self._began_at + GRACE_SECONDS - now if is_held else None)
        if not self._keys:
            raise NotRunningError("The issuer's keys could not be fetched. Check RUMEN_OIDC_ISSUER.")

    async def _refresh(self) -> None:
        """While the issuer is away, the keys last seen stay in use."""
        try:
            async with asyncio.timeout(_FETCH_SECONDS):
                self._keys = await self._fetch_keys()
            self._fetched_at = time.monotonic()
        except Exception as error:  # Whatever the issuer sends, it is not the caller's fault.
            log.warning("issuer_unusable", cause=describe(error))
        self._asked_at = time.monotonic()

    async def _fetch_keys(self) -> list[jwt.PyJWK]:
        async with httpx2.AsyncClient(trust_env=self._url.startswith("https:")) as http:
            found = await http.get(f"{self._url.rstrip('/')}/.well-known/openid-configuration")
            discovery = found.raise_for_status().json()
            if discovery["issuer"] != self._url or not _is_protected(discovery["jwks_uri"]):
                raise ValueError("The discovery document names another issuer, or keys without TLS.")
            published = (await http.get(discovery["jwks_uri"])).raise_for_status().json()
        return [key for key in jwt.PyJWKSet.from_dict(published).keys if key.public_key_use in (None, "sig")]


def _is_protected(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return bool(parts.hostname) and (
        parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))
    )


def _space(claims: dict[str, Any], name: str) -> str:
    with suppress(ValueError):
        if isinstance(space := claims.get(name), str):
            return checked_space(space)
    raise RefusedTokenError(f"The token's claim `{name}` must be one string that names its space. Get a new token.")


def _audiences(claims: dict[str, Any]) -> list[object]:
    """Cognito's access tokens name their client in place of an audience."""
    is_cognitos = "aud" not in claims and claims.get("token_use") == "access"
    named = claims.get("client_id" if is_cognitos else "aud")
    return named if isinstance(named, list) else [named]


def _words(claim: object) -> list[object]:
    return list(claim.split() if isinstance(claim, str) else claim if isinstance(claim, list) else ())
