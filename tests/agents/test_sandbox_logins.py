"""A sandboxed agent renews an expired login and saves it. The tokens are made up, and so is their issuer."""

import base64
import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.agents import user as files
from tests.agents.watching import finish


def jwt(expires):
    claims = {"exp": expires, "https://api.openai.com/auth": {"chatgpt_account_id": "test"}}
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


class Issuer(BaseHTTPRequestHandler):
    """As a proxy, it forwards nothing, and answers in the place of whatever is asked for."""

    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        self.setup()
        self.close_connection = False

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        tokens = {"access_token": jwt(2**32), "id_token": jwt(2**32), "refresh_token": "renewed"}
        body = json.dumps(tokens | {"expires_in": 86_400, "scope": "user:inference"}).encode()
        self.send_response(200 if self.path.endswith("/token") else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST


@pytest.fixture
def issuer():
    with ThreadingHTTPServer(("127.0.0.1", 0), Issuer) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def log_claude_in(user, issuer):
    pem, name = user.home / "issuer.pem", "platform.claude.com"
    make = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName=DNS:{name}"
    subprocess.run([*make.split(), "-keyout", f"{pem}.key", "-out", pem], check=True, capture_output=True)
    issuer.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issuer.tls.load_cert_chain(pem, f"{pem}.key")
    del user.env["ANTHROPIC_API_KEY"]
    user.env |= {"HTTPS_PROXY": issuer.url, "NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": str(pem)}
    tokens = {"accessToken": "old", "refreshToken": "old", "expiresAt": 1, "scopes": ["user:inference"]}
    return ".claude/.credentials.json", {"claudeAiOauth": tokens}


def log_codex_in(user, issuer):
    config = user.files[files.CODEX].replace('env_key = "TEST_KEY"', "requires_openai_auth = true")
    user.write(files.CODEX, f'chatgpt_base_url = "{issuer.url}"\n{config}')
    user.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"{issuer.url}/token"
    tokens = {"id_token": jwt(1), "access_token": jwt(1), "refresh_token": "old", "account_id": "test"}
    return ".codex/auth.json", {"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}


@pytest.fixture
def login(user, issuer, harness):
    name, content = {"claude": log_claude_in, "codex": log_codex_in}[harness](user, issuer)
    (user.home / name).write_text(json.dumps(content))
    return user.home / name


@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_an_expired_login_is_renewed_and_saved(login, client, model, harness):
    client.new("a", model.script("hello"), harness=harness, policy="sandboxed")
    assert finish(client, "a") == "hello"
    assert "renewed" in login.read_text()
