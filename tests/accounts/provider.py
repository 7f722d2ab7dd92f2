"""A small OpenID Connect provider: the code flow with PKCE, signing in whoever `claims` describes."""

import json
import secrets
import time
from base64 import urlsafe_b64encode
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "assay", "the client's secret"
KEY = rsa.generate_private_key(65537, 2048)


class Provider(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.claims, self.id_token_claims, self.grants = {}, {}, {}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, issuer = urlsplit(self.path), self.server.issuer
        if address.path == "/.well-known/openid-configuration":
            endpoints = {
                f"{name}_endpoint": f"{issuer}/{name}" for name in ("authorization", "token", "userinfo")
            }
            self.answer({"issuer": issuer, "jwks_uri": f"{issuer}/keys", **endpoints})
        elif address.path == "/keys":
            self.answer(
                {"keys": [{**jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), True), "kid": "1"}]}
            )
        elif address.path == "/userinfo":
            self.answer(self.server.claims)
        else:
            asked, code = dict(parse_qsl(address.query)), secrets.token_hex()
            self.server.grants[code] = asked
            self.send_response(302)
            self.send_header(
                "Location", f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            )
            self.end_headers()

    def do_POST(self):
        given = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = self.server.grants.pop(given["code"], {})
        challenge = urlsafe_b64encode(sha256(given["code_verifier"].encode()).digest()).decode().rstrip("=")
        if (asked.get("code_challenge"), given["client_secret"]) != (challenge, CLIENT_SECRET):
            return self.answer({"error": "invalid_grant"}, 400)
        claims = {
            "iss": self.server.issuer,
            "aud": CLIENT_ID,
            "iat": int(time.time()),
            "exp": int(time.time()) + 60,
        }
        id_token = jwt.encode(
            claims | self.server.claims | self.server.id_token_claims, KEY, "RS256", {"kid": "1"}
        )
        self.answer({"access_token": secrets.token_hex(), "token_type": "Bearer", "id_token": id_token})

    def answer(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass
