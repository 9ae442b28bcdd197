"""An OpenID Connect issuer on loopback."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

AUDIENCE = "rumen"


def rsa_key():
    return rsa.generate_private_key(65537, 2048)


def ec_key():
    return ec.generate_private_key(ec.SECP256R1())


def _algorithm(key):
    return "RS256" if isinstance(key, rsa.RSAPrivateKey) else "ES256"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server
        issuer.requests += 1
        issuer.answering.wait()
        keys = [
            jwt.get_algorithm_by_name(_algorithm(key)).to_jwk(key.public_key(), as_dict=True) | {"kid": kid}
            for kid, key in issuer.keys.items()
        ]
        documents = {
            "/.well-known/openid-configuration": {"issuer": issuer.url, "jwks_uri": f"{issuer.url}/keys"},
            "/keys": {"keys": keys},
        }
        self.send_response(500 if issuer.is_down else 200)
        self.end_headers()
        self.wfile.write(json.dumps(documents[self.path]).encode())

    def log_message(self, *_):
        pass


class LocalIssuer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"RUMEN_OIDC_ISSUER": self.url, "RUMEN_OIDC_AUDIENCE": AUDIENCE}
        self.keys = {"first": rsa_key()}
        self.requests = 0
        self.is_down = False
        self.answering = threading.Event()
        self.answering.set()

    def claims(self, **changes):
        """A claim given as None is left out."""
        claims = {"iss": self.url, "aud": AUDIENCE, "sub": "agent", "exp": time.time() + 600} | changes
        return {name: value for name, value in claims.items() if value is not None}

    def token(self, kid="first", key=None, **changes):
        key = key or self.keys[kid]
        return jwt.encode(self.claims(**changes), key, _algorithm(key), {"kid": kid})


@contextmanager
def running_issuer():
    with LocalIssuer() as issuer:
        threading.Thread(target=issuer.serve_forever, args=[0.02], daemon=True).start()
        yield issuer
        issuer.answering.set()
        issuer.shutdown()
