"""Every sample here is model-written."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from rumen.text.limits import MAX_MEMORY_BYTES
from rumen.text.noise import noise_reason, prose_lines
from tests.chatter import chatter

JAVA_TRACE = (
    "java.lang.NullPointerException: null\n"
    "\tat com.shop.Cart.total(Cart.java:41)\n"
    "\tat com.shop.Checkout.run(Checkout.java:12)\n"
    "\t... 14 more"
)
MEMORIES = [
    "Prefer tabs over spaces",
    "We use Redis",
    "Use pnpm",
    "No semicolons",
    "Keep the build green",
    "Tests should pass",
    "Do not edit these files",
    "Run lint on all changes",
    "Let's use Redis for sessions",
    "I need to renew the certificate by March",
    "Upgrade Node from 18.2 to 20.1",
    "Staging DB: 10.0.0.5 port 5433",
    "Fixed race in auth.py",
    "Tests are in tests/unit",
    "git hooks run ruff",
    "pnpm for all JS projects",
    "npm install hangs behind the proxy",
    "cargo test --release catches overflow bugs",
    "Running the migration twice corrupts balances",
    "Done. The leak came from an unclosed cursor.",
    "Let me note that retries double-charge because the key changes",
    "WARNING: the staging database is shared with QA",
    "note: staging listens on 5433",
    "TypeError: total is undefined when the cart is empty",
    "ERROR: relation missing, because the search path lacks `extensions`",
    "2025-03-04 10:00:00 decided to drop the nightly job",
    "$ make clean  # needed after switching branches",
    "# Deploy on Tuesdays",
    "MAX_RETRIES = 5",
    "The admin password is [redacted]",
    f"Checkout crash\n{JAVA_TRACE}",
    f"CartTest.testTotal failing\n{JAVA_TRACE}",
    "max 3 retries",
    f"NPE in Cart.total\n```\n{JAVA_TRACE}\n```",
    f"{JAVA_TRACE}\nThe cart was never loaded for guests.",
    "使用连接池",
    "我们用Redis做缓存",
    "前端/后端分开部署",
    "タブよりスペースを使う",
    "캐시는 Redis 사용",
    "ใช้แท็บแทนช่องว่าง",
    "Используем Redis",
    "हम कैश के लिए रेडिस चुनते हैं",
    "نستخدم ريديس",
    "Immer Tabs verwenden",
]


@pytest.mark.parametrize("text", MEMORIES)
def test_a_real_memory_is_kept(text):
    assert noise_reason(text) is None


def test_chatter_is_skipped():
    texts = chatter()
    assert len(set(texts)) == len(texts) >= 200
    assert [text for text in texts if noise_reason(text) is None] == []


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("src/app.py\nC:\\work\\app\\main.cs", "noise: only file paths"),
        ("https://example.com/a?b=c", "noise: only links or ids"),
        ("\x1b[31mnpm ERR! code ELIFECYCLE\x1b[0m", "noise: terminal chatter"),
        (JAVA_TRACE, "noise: a bare stack trace"),
        (f"```\n{JAVA_TRACE}\n```", "noise: a bare stack trace"),
        ("[user] ok\n[assistant] Let me check that file", "noise: conversational filler"),
        ("好的，谢谢", "noise: conversational filler"),
        ("asdf", "noise: a fragment"),
        ("[redacted]", "noise: a fragment"),
        ("", "noise: a fragment"),
    ],
)
def test_the_reason_says_what_the_text_is(text, reason):
    assert noise_reason(text) == reason


@seed(1)
@settings(deadline=None)
@given(st.lists(st.sampled_from(chatter()), max_size=12), st.integers(0, 12))
def test_a_lesson_survives_any_chatter_around_it(texts, position):
    lesson = "The pool must be closed before the worker forks."
    texts.insert(position, lesson)
    assert noise_reason("\n".join(texts)) is None
    assert lesson in prose_lines("\n".join(texts))


def test_prose_lines_leave_out_what_was_pasted():
    report = (
        "Checkout fails for guests\n\n## Details\nSteps to reproduce:\n1. Open the cart as a guest\n"
        f"```\nthe cart is loaded here\n```\n{JAVA_TRACE}\nsrc/cart/Cart.java\n"
        "2025-03-04 10:00:00 ERROR the cart is null\n- The total is read too early."
    )
    assert prose_lines(report) == [
        "Checkout fails for guests",
        "Open the cart as a guest",
        "The total is read too early.",
    ]


@pytest.mark.parametrize("unit", ["a/", "- ", "\x1b[", "=", "{code}", "1.", "[0;", "ok "])
def test_one_unit_repeated_to_the_size_limit_is_no_obstacle(unit):
    text = unit * (MAX_MEMORY_BYTES // len(unit))
    assert noise_reason(f"{text}\n\nWe close the pool before forking.") is None
