import base64
import json
import random
import textwrap

import pytest

from yoda_desk.domain.permissions.credentials import credentials_in, credentials_in_file, is_credential
from yoda_desk.domain.permissions.masking import Masker

OPAQUE = "9f8e7d6c5b4a39281706f5e4"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("STRIPE_SECRET_KEY", "abcdefghijklmnop"),
        ("SECRET_KEY_BASE", OPAQUE),
        ("DB_PASSWORD", "abc"),
        ("PGPASSWORD", "hunter2"),
        ("MYSQL_PWD", "hunter2"),
        ("SMTP_PASS", "hunter2"),
        ("GH_PAT", "abcdefghijklmnop"),
        ("AWS_SECRET_ACCESS_KEY", "/wJalrXUtnFEMI/K7MDENG/bPxRfiCY"),
        ("ANTHROPIC_AUTH_TOKEN", "gateway-token"),
        ("npm_config__authToken", "abcdefghijklmnop"),
        ("MAPS_KEY", OPAQUE),
        ("DATABASE_URL", "postgres://app:pw@db.example.com/app"),
        ("REDIS_URL", "redis://:hunter2@cache:6379"),
        ("SENTRY", f"https://{OPAQUE}@o1.ingest.example.com/2"),
        ("CONNECTION", "Server=db;User Id=sa;Password=hunter2;"),
        ("ALERTS", "https://hooks.slack.com/services/T000/B000/XXXXXXXXXXXXXXXX"),
        ("ALERTS", "https://oapi.dingtalk.com/robot/send?access_token=abcdef"),
        ("TEAM_WEBHOOK_URL", "https://chat.example.com/in/abc"),
        ("ANTHROPIC_CUSTOM_HEADERS", f"Authorization: Bearer {OPAQUE}"),
        ("ANYTHING", "ghp_" + "a1" * 18),
        ("DEPLOY", "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAA\n-----END"),
    ],
)
def test_a_credential_is_known_by_its_name_or_its_shape(name, value):
    assert is_credential(name, value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PWD", "/home/me/app"),
        ("OLDPWD", "/home/me/App2"),
        ("PATH", "/usr/bin:/bin"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-XXab12cd34ef/agent.1"),
        ("GIT_ASKPASS", "helper"),
        ("GIT_CONFIG_KEY_0", "include.path"),
        ("YODA_KEY", OPAQUE),
        ("MAX_THINKING_TOKENS", "10000"),
        ("TOKENIZERS_PARALLELISM", "false"),
        ("PASSWORD_STORE_DIR", "/home/me/Store1"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/key-1.json"),
        ("OAUTH_TOKEN_URL", "https://example.com/oauth/token"),
        ("SORT_KEY", "created_at_descending"),
        ("API_TOKEN", ""),
        ("ANTHROPIC_BASE_URL", "https://gateway.example.com/v1"),
        ("DATABASE_URL", "postgres://localhost:5432/app"),
        ("REMOTE", "ssh://git@example.com:22/app.git"),
        ("HTTPS_PROXY", "http://proxy:3128"),
        ("COMMIT", OPAQUE),
    ],
)
def test_an_ordinary_variable_is_no_credential(name, value):
    assert not is_credential(name, value)


def masked(secrets, text):
    (masker := Masker()).add(secrets)
    return masker.text(text)


def test_the_password_of_an_address_is_masked_also_when_decoded():
    secrets = credentials_in({"DATABASE_URL": "postgres://app:p%40ss-w0rd@db/app"})
    assert masked(secrets, "postgres://app:p%40ss-w0rd@db p@ss-w0rd") == "postgres://app:[secret]@db [secret]"


def test_a_password_that_is_a_common_word_is_masked_only_beside_its_name():
    secrets = credentials_in({"DB_PASSWORD": "postgres"})
    assert masked(secrets, "DB_PASSWORD=postgres, for postgres") == "[secret], for postgres"


@pytest.mark.parametrize(
    ("path", "text", "secret"),
    [
        (".env", "PORT=3000\r\nexport DB_PASSWORD=hunter2 # mine\r\n", "hunter2"),
        (".env.local", "A=1\nDB_PASSWORD='two words'\n", "two words"),
        ("prod.env", f'ANY_NAME = "{OPAQUE}"\n', OPAQUE),
        (".env", "PHRASE=correct-horse-battery\n", "PHRASE=correct-horse-battery"),
        ("settings.json", '{"env":{"A":"b","ANTHROPIC_AUTH_TOKEN":"gateway-token"}}', "gateway-token"),
        ("auth.json", '{"expires":17,"accessToken":"gateway-token"}', "gateway-token"),
        ("config/database.yml", "production:\n  password: hunter2\n", "hunter2"),
        ("config.toml", 'env = { API_KEY = "gateway-token" }\n', "gateway-token"),
        ("local_settings.py", "DATABASES = dict(PASSWORD='hunter2')\n", "hunter2"),
        (".npmrc", "//registry.example.com/:_authToken=gateway-token\n", "gateway-token"),
        ("config/master.key", f"{OPAQUE}\n", OPAQUE),
        (
            "a.pem",
            "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\n-----END PRIVATE KEY-----",
            "MIIEvQIBADANBgkq",
        ),
    ],
)
def test_the_credentials_of_a_file_are_found_in_each_format(path, text, secret):
    assert credentials_in_file(path, text) == {secret}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".env", "NODE_ENV=development\nPORT=3000\nDEBUG=true\nAPI_TOKEN=\n"),
        ("local.py", "token = fetch_token()\n"),
        ("settings.json", '{"model": "claude-haiku-4-5-20251001", "apiKeyHelper": "get-key"}'),
    ],
)
def test_ordinary_settings_stay_readable(path, text):
    assert credentials_in_file(path, text) == set()


def test_a_generated_password_never_survives_in_a_shown_env_file():
    chance = random.Random(14)
    for _ in range(300):
        password = "x" + "".join(chance.choices("abcXYZ019!@%^&*+=/_-", k=chance.randint(5, 40)))
        quote, end = chance.choice(["", '"', "'"]), chance.choice(["\n", "\r\n", " # note\n", ""])
        text = f"A=1\n{chance.choice(['', 'export '])}DB_PASSWORD={quote}{password}{quote}{end}"
        assert password not in masked(credentials_in_file(".env", text), text)


@pytest.mark.parametrize(
    "written",
    [
        r"p@ss w/rd&\"\u00e9\"!",
        r"p@ss w\/rd&\"\u00e9\"!",
        r"p@ss w/rd\u0026\"é\"!",
        "p%40ss%20w%2Frd%26%22%C3%A9%22%21",
        "p%40ss%20w%2Frd%26%22%C3%A9%22!",
        "p%40ss+w%2Frd%26%22%C3%A9%22%21",
        "p@ss w/rd&amp;&quot;é&quot;!",
        "7040737320772f72642622c3a92221",
        "7040737320772F72642622C3A92221",
        "cEBzcyB3L3JkJiLDqSIh",
    ],
)
def test_a_secret_is_masked_as_json_an_address_xml_hex_or_base64_writes_it(written):
    assert masked(['p@ss w/rd&"é"!'], f"<{written}>") == "<[secret]>"


def test_a_short_password_is_masked_in_a_basic_auth_header():
    assert (
        masked(["hunter2"], "> Authorization: Basic YWw6aHVudGVyMg==")
        == "> Authorization: Basic YWw6[secret]g=="
    )


def test_encoded_secrets_are_masked_wherever_they_start_and_lines_or_chunks_break():
    chance = random.Random(5)
    for _ in range(300):
        secret = "".join(chance.choices("abcXYZ019?>~é-_", k=chance.choice([6, 11, 24, 110])))
        data = (
            chance.randbytes(chance.randrange(80)) + secret.encode() + chance.randbytes(chance.randrange(9))
        )
        text = chance.choice([base64.b64encode, base64.urlsafe_b64encode, base64.b16encode])(data).decode()
        lines = [text] if {"-", "_"} & set(text) else textwrap.wrap(text, chance.choice([60, 64, 76, 999]))
        text = chance.choice(["\n", "\r\n", "\n    "]).join(lines)
        rest = text = chance.choice([str, json.dumps])(text)
        masker, shown, held = Masker(), "", ""
        masker.add([secret])
        while rest:
            size = chance.randint(1, 30)
            safe, held = masker.split(held + rest[:size])
            shown, rest = shown + safe, rest[size:]
        assert "[secret]" in masker.text(text) and "[secret]" in shown + masker.text(held), (secret, text)
        assert set(masker.found_in(text).values()) == {secret}


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.b16encode])
def test_an_encoded_secret_is_masked_among_other_ids_also_on_a_short_last_line(encode):
    secret, others = "sk-live-0123456789~abcdef", f"commit {'0a' * 20} is fine\n" * 20
    for before in range(40, 100):
        text = encode(bytes(before) + secret.encode()).decode()
        lines = f"\n{' ' * 60}".join(text[at : at + 64] for at in range(0, len(text), 64))
        shown = masked([secret], f"{others}key: {lines}\n{others}")
        assert shown.count("[secret]") == 1 and shown.count(others) == 2
