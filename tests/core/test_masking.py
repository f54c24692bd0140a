import json
import random
import string
import time

import pytest

from acpmux_actors.core.masking import Masker

SECRET = "s3cr3t-value-0123"
STARS = "*" * len(SECRET)


@pytest.mark.parametrize(
    "name",
    ["GH_PAT", "NPM_TOKEN", "apikey", "MY_SECRET_ID", "PGPASSWORD", "MYSQL_PWD", "SENTRY_DSN", "DB_PASS"],
)
def test_the_value_of_a_secret_variable_is_masked(name):
    assert Masker({name: SECRET}).text(f"a {SECRET}{SECRET}.") == f"a {STARS}{STARS}."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GIT_AUTHOR_NAME", "Alexandra Hamilton"),
        ("SSH_AUTH_SOCK", "@agent-socket-1234"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/account.json"),
        ("KEYBOARD_LAYOUT", "international"),
        ("TOKEN_URL", "https://example.com/token"),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
        ("PATH", "node_modules/.bin"),
        ("PASSWORD", "elevenchars"),
        ("JAVA_OPTS", "-Dssl.keyStore=/etc/ssl/store.jks -Dauth.type=client-certificate"),
        ("REMOTE", "https://alexandra-hamilton-the-second@example.com/x.git"),
    ],
)
def test_what_only_looks_secret_is_left(name, value):
    assert Masker({name: value}).text(value) == value


@pytest.mark.parametrize(
    ("name", "value", "printed"),
    [
        ("ACPMUX_SESSION_TOKEN", "t0ken", "t0ken"),
        ("AWS_SECRET_ACCESS_KEY", "/Jalr/K7MDENG/bPxRfiCY", "/Jalr/K7MDENG/bPxRfiCY"),
        ("DATABASE_URL", "postgres://u:long%40password1@db/x", "long@password1"),
        ("DATABASE_URL", "postgres://u:a/b#c@db/x", "u:a/b#c@"),
        ("DEPLOY_KEY", "-----BEGIN KEY-----\nfirstline1234\nsecondline123\n", "secondline123"),
        ("CREDENTIALS", '{"type": "account", "private_key": "abcdef\\nghijkl"}', "abcdef\nghijkl"),
        ("DATABASE_URL", f"jdbc:postgresql://db/x?user=u&password={SECRET}&ssl=true", SECRET),
        ("DATABASE", f"Server=db;Password={SECRET};", SECRET),
        ("JAVA_OPTS", f"-Xmx1g -Ddb.password={SECRET} -ea", SECRET),
        ("REMOTE", "https://ghp_0123456789abcdefghij@example.com/x.git", "ghp_0123456789abcdefghij"),
        ("CUSTOM_HEADERS", f"Authorization: Bearer {SECRET}", SECRET),
        ("A_KEY", 'quote"and/é-1234', 'quote\\"and\\/\\u00e9-1234'),
    ],
)
def test_a_secret_is_masked_in_each_form_that_programs_print(name, value, printed):
    assert Masker({name: value}).text(f"<{printed}>") == f"<{'*' * len(printed)}>"


@pytest.mark.parametrize("length", [12, 13, 40, 88, 200])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_secret_that_a_terminal_has_wrapped_is_masked_at_every_column(length, newline):
    secret = "".join(random.Random(length).choices(string.ascii_letters + "+/", k=length))
    mask = Masker({"A_KEY": secret}).bytes
    for column in range(80):
        line = "0" * column + secret + "1"
        wrapped = newline.join(line[start : start + 80] for start in range(0, len(line), 80))
        masked = json.loads(mask(json.dumps({"text": wrapped}).encode()))["text"]
        assert masked.replace(newline, "").strip("0").replace("*", "") == "1"


@pytest.mark.parametrize(
    "output",
    [
        "so far: {head}",
        "{tail} and the rest",
        "a {head}\n... 591424 bytes omitted ...\n{tail} b",
        "a {head}…9 tokens truncated…{tail} b",
        "a {head}... [cut] ...{tail} b",
    ],
)
def test_what_an_agents_cut_leaves_of_a_secret_is_masked(output):
    secret = "HQPqHtpfr8BON6ytut03suHJKpbpeIeeNsXE1jFX"
    line = json.dumps([output.format(head=secret[:12], tail=secret[-25:])]).encode()
    assert json.loads(Masker({"A_KEY": secret}).bytes(line)) == [output.format(head="*" * 12, tail="*" * 25)]


def test_text_that_only_begins_or_ends_as_a_secret_does_is_left():
    mask = Masker({"WEBHOOK": "https://hooks.example.com/services/T01/abcdef/messages/send"}).text
    for text in ("https://hooks.example.com/services/T99/x", "https://hoo\n", "POST /v2/messages/send\n"):
        assert mask(text) == text


def test_passwords_in_urls_are_masked_and_nothing_else_of_them():
    mask = Masker({}).text
    assert mask("postgres://u:pw@db redis://:p@ss@h/0") == "postgres://u:**@db redis://:****@h/0"
    for text in (
        "http://h:80/a@b",
        "http://h:80?to=a@b",
        "ssh://git@h:22",
        "x://u:${PW}@h",
        "x://u:$(reboot)@h",
    ):
        assert mask(text) == text


@pytest.mark.parametrize(
    "secret", ['a"b\\c/é\n<0123456789', "n0123456789a", "123456789012", "session/update"]
)
def test_json_stays_valid_and_keeps_its_protocol_fields(secret):
    def message(text):
        params = {
            "text": text,
            "near": "\n0123456789ab\ud83d",
            "n": 123456789012,
            "rawInput": {"id": text, text: 1},
        }
        return {"jsonrpc": "2.0", "id": secret, "method": "session/update", "params": params}

    line = json.dumps(message(secret)).replace("<", "\\u003c").replace("/", "\\/")
    masked, rest = Masker({"A_KEY": secret}).bytes(f"{line}\n{secret}".encode() + b"\xff").split(b"\n", 1)
    assert json.loads(masked) == message("*" * len(secret))
    assert rest == b"*" * len(secret) + b"\xff"


@pytest.mark.parametrize("unit", ["://", "://a:", "a:", "@", "://a:b@", "://" + "a" * 300, "s3cr3t-", SECRET])
def test_time_grows_with_the_length_and_no_faster(unit):
    data = json.dumps({"text": "x://a:" + unit * (1_000_000 // len(unit)) + " @"}).encode()
    start = time.process_time()
    assert len(Masker({"A_KEY": SECRET}).bytes(data)) >= len(data) - 1
    assert time.process_time() - start < 3
