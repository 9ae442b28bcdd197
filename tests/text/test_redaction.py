"""Every key here is made up, and joined from parts so that no scanner takes it for a real one."""

import base64
import random

import pytest
from hypothesis import assume, given, seed, settings
from hypothesis import strategies as st

from rumen.text.limits import MAX_MEMORY_BYTES
from rumen.text.redaction import is_blank_after_redaction, redact, strip_private_blocks

BODY = "q7Lm2Xv9Rt4Kp8Zw" + "3Nc6Hb1Jd5Fg0Ys2Ue7A"
KEYS = [
    "sk-" + "ant-api03-" + BODY,
    "sk-" + "ant-made-up",
    "sk-" + "proj-" + "a" * 30,
    "sk-" + "1234567890abcdef1234",
    "sk_" + "live_" + "a" * 24,
    "gh" + "p_" + "a" * 36,
    "github_" + "pat_" + "A" * 22,
    "gl" + "pat-" + "x" * 20,
    "xox" + "b-1234567890-abcdef",
    "AK" + "IA" + "ABCDEFGHIJKLMNOP",
    "AI" + "za" + "b" * 35,
    "hf" + "_" + "c" * 34,
    "ey" + "JhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln",
    BODY,
    "k3j9x0q2m8v7" + "z1w5p4r6t8y2u0b7n3c5",
]
PEM_START, PEM_END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
SETTINGS = [
    "password={}",
    "PGPASSWORD={} psql",
    "DB_PASS={}",
    "password: {}",
    "password = '{}'",
    "**Password:** {}",
    '{{"api_key": "{}", "region": "eu"}}',
    '{{\\"clientSecret\\": \\"{}\\"}}',
    '{{"name": "DB_PASSWORD", "value": "{}"}}',
    '{{"password": {{"value": "{}"}}}}',
    "- name: API_TOKEN\r\n  value: {}",
    '<add key="password" value="{}"/>',
    "export DEPLOY_TOKEN={}",
    "STRIPE_KEY={}",
    "X-Api-Key: {}",
    "login --password {} --verbose",
    "login --api-key={}",
    "The password is {}.",
    "the password for the staging db is {} until Friday",
    "<password>{}</password>",
    "https://example.com/a?access_token={}&page=2",
    "postgresql://app:{}@db.example.com:5432/shop",
    "redis://:{}@cache",
    "Authorization: Bearer {}",
    'curl -H "authorization: Basic {}" example.com',
    "curl -s -u admin:{} example.com",
    "mysql -u root -p{} shop",
    "Cookie: session={}",
    "数据库密码是{}，别外传",
]
ORDINARY = [
    "The password is stored in the vault, and the token is refreshed hourly.",
    "The password is wrong. Password reset emails bounce. The password is case sensitive.",
    "Forgot password: emails bounce",
    "- name: DB_PASSWORD\n  valueFrom: {secretKeyRef: {name: db}}",
    "for key, value in settings.items(): key, value = line.split()",
    "The key is to retry. Primary key: id. All tests pass: 12. Set max_tokens=4096.",
    "Unexpected token: '}' in the parser",
    "Use Bearer authentication. Authorization: handled by the gateway.",
    "Pass the --password flag, or --password-stdin.",
    'password = os.environ["DB_PASSWORD"]; token=$GITHUB_TOKEN; api_key: <your key>',
    "def login(password: str, token: str | None = None)",
    "Reverted 9fceb02d0ae598e95dc970b74767f19372d61af8 for 3f2a9c1e-7b4d-4e8a-9c21-5d6e7f8a9b0c",
    "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "AbstractSingletonProxyFactoryBean calls ITestS3AContractGetFileStatusV1List",
    "/usr/lib/x86_64-linux-gnu/libQt5Core.so.5 and src/main/java/org/shop/S3AFileSystemV2Test.java",
    "http://localhost:8080/users/@me and git@example.com:shop/app.git",
    "Use sk-learn for the risk-assessment-pipeline-2024-rewrite task.",
    "List<PrivateKey> keys; <private-key> goes here; the field is private.",
    "密码是必填项",
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <private>x</private> b <private>y</private> c", "a [redacted] b [redacted] c"),
        ('a <PRIVATE why="1 > 0">x\ny</Private > b', "a [redacted] b"),
        ("a <private>x <private>y</private> z</private> b", "a [redacted] b"),
        ("a <private>x <private>y</private> z", "a [redacted]"),
        ("a </private> b <private>x", "a </private> b [redacted]"),
    ],
)
def test_private_blocks_are_hidden(text, expected):
    assert redact(text) == expected


def test_an_unclosed_block_can_be_kept_as_typed():
    text = "a <private>x</private> b <private>y"
    assert strip_private_blocks(text, keep_unclosed=True) == "a [redacted] b <private>y"


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("sentence", ["Rotate {} today.", "({})", "把{}换掉", "İİ `{}`", "keys:\\n{}"])
def test_a_key_is_hidden_and_its_sentence_kept(sentence, key):
    assert redact(sentence.format(key)) == sentence.format("[redacted]")


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("secret", ["hunter2", "swordfish"])
def test_a_named_secret_is_hidden(setting, secret):
    assert secret not in redact(setting.format(secret))
    assert redact("Then " + setting.format(secret)).startswith("Then ")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('password="two words" user=ann', 'password="[redacted]" user=ann'),
        ("postgres://app:p@ss:1@db/shop", "postgres://app:[redacted]@db/shop"),
        ("?token=abcd1234&page=2", "?token=[redacted]&page=2"),
        (f"a\n{PEM_START}\n{'A' * 64}\nBB==\n{PEM_END}\nb", "a\n[redacted]\nb"),
        (f"a {PEM_START}\\n{'A' * 64}\\nBB", "a [redacted]"),
        (
            '{"secrets": {"db": "plum", "mail": "$MAIL", "ci": "fig tree"}, "host": "db1"}',
            '{"secrets": {"db": "[redacted]", "mail": "$MAIL", "ci": "[redacted]"}, "host": "db1"}',
        ),
        ("PASSWORDS = {\n  'ana': 'plum',\n}", "PASSWORDS = {\n  'ana': '[redacted]',\n}"),
        (f"{PEM_START}\n{'A' * 64}\nBB\nThe rest was cut.", "[redacted]\nThe rest was cut."),
    ],
)
def test_exactly_the_secret_is_hidden(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_nearly_every_random_token_is_hidden():
    generator = random.Random(1)
    tokens = [base64.b64encode(generator.randbytes(30)).decode() for _ in range(1000)]
    assert sum(redact(token) == "[redacted]" for token in tokens) >= 980


@pytest.mark.parametrize(
    ("text", "blank"),
    [("<private>x</private>", True), (f" - {KEYS[0]}.\n", True), ("<private>x</private> 好", False)],
)
def test_blank_means_that_no_letter_is_left(text, blank):
    assert is_blank_after_redaction(redact(text)) is blank


PARTS = st.sampled_from(
    [*KEYS, *(setting.format("hunter2") for setting in SETTINGS), PEM_START, PEM_END, *"=: \n\"'@-x"]
) | st.sampled_from(["<private>", "</private>", "<pri", "vate>", "[redacted]", "password", "token", " is "])
TANGLES = st.lists(PARTS | st.text(max_size=4), max_size=10).map("".join)


@seed(1)
@settings(max_examples=500, deadline=None)
@given(TANGLES)
def test_redacting_twice_changes_nothing(text):
    assert redact(redact(text)) == redact(text)


@seed(1)
@settings(max_examples=300, deadline=None)
@given(TANGLES, st.sampled_from(KEYS), TANGLES)
def test_no_surroundings_let_a_key_through(before, key, after):
    assume(key not in before + after)
    assert key not in redact(f"{before} {key} {after}")


@pytest.mark.parametrize("unit", ["a", "</private ", "eyJ", "://a:", "key=", 'pwd "', "sk-", "curl ", PEM_START])
def test_a_key_after_the_size_limit_of_one_repeated_unit_is_hidden(unit):
    # Quadratic matching would run into the suite's timeout here.
    assert KEYS[0] not in redact(f"{unit * (MAX_MEMORY_BYTES // len(unit))} {KEYS[0]}")
