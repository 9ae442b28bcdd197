import asyncio
import socket
import traceback
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from benchmarks.model_server.client import KEY
from rumen.models.diagnosis import retry_after
from rumen.models.failures import BadReplyError, DeclinedError, ModelRefusedError, ModelUnavailableError
from rumen.models.metering import NOTHING_BILLED
from tests.models.support import MEMORY_TEXT, Insight, insight_prompt


@pytest.mark.parametrize(
    ("status", "failure_type"),
    [
        *((status, ModelUnavailableError) for status in (408, 409, 429, 500, 503, 529)),
        *((status, ModelRefusedError) for status in (401, 402, 403, 404)),
        *((status, BadReplyError) for status in (400, 413, 422)),
    ],
)
async def test_an_error_status_is_one_free_attempt_that_repeats_nothing(
    gateway, stand_in, ledger, caplog, status, failure_type
):
    stand_in.script("status", times=None, status=status, message=f"{KEY} sent {MEMORY_TEXT}")
    with pytest.raises(failure_type, match=str(status)) as failure:
        await gateway.ask(insight_prompt(), Insight, ledger)

    assert stand_in.counts().calls == 1
    assert ledger.only.settled == NOTHING_BILLED
    shown = "".join(traceback.format_exception(failure.value)) + caplog.text
    assert KEY not in shown
    assert MEMORY_TEXT not in shown


async def test_a_refusal_is_named_and_its_text_is_not_used(gateway, stand_in, ledger):
    stand_in.script("refusal")
    with pytest.raises(DeclinedError, match="refused this text"):
        await gateway.ask(insight_prompt(), Insight, ledger)
    assert ledger.only.settled.usd > 0


@pytest.mark.parametrize(
    ("status", "message"),
    [(403, '{"reasons": ["violence"], "flagged_input": "The pool"}'), (400, '{"code": "content_filter"}')],
    ids=["OpenRouter", "Azure"],
)
async def test_flagged_input_is_no_fault_of_the_key(gateway, stand_in, ledger, status, message):
    stand_in.script("status", status=status, message=message)
    with pytest.raises(DeclinedError, match="content filter"):
        await gateway.ask(insight_prompt(), Insight, ledger)


async def test_a_reply_to_a_prompt_that_the_server_cut_is_not_used(gateway, stand_in, ledger):
    stand_in.script("short_context", times=None)
    assert await gateway.ask(insight_prompt(), Insight, ledger)
    with pytest.raises(BadReplyError, match="OLLAMA_CONTEXT_LENGTH"):
        await gateway.ask(insight_prompt("abcdefgh", text=f"{MEMORY_TEXT}. " * 60), Insight, ledger)


async def test_running_out_of_credit_pauses_work(gateway, stand_in, ledger):
    stand_in.script("billing")
    with pytest.raises(ModelRefusedError, match="credit"):
        await gateway.ask(insight_prompt(), Insight, ledger)


async def test_a_rate_limit_that_mentions_billing_says_how_long_to_wait(gateway, stand_in, ledger):
    stand_in.script("status", status=429, retry_after=7, message="Rate limit reached. See account/billing.")
    with pytest.raises(ModelUnavailableError) as failure:
        await gateway.ask(insight_prompt(), Insight, ledger)
    assert failure.value.retry_after == 7


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("1.5", 1.5),
        ("-3", 0),
        ("inf", 3600),
        ("Wed, 21 Oct 2015 07:28:00 GMT", 0),
        ("Sun Nov  6 08:49:37 2994", 3600),
        ("nan", None),
        ("soon", None),
        ("", None),
    ],
)
def test_retry_after_is_kept_within_reason(header, seconds):
    assert retry_after({"retry-after": header}) == seconds


def test_retry_after_may_be_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(minutes=30), usegmt=True)
    assert 0 < retry_after({"retry-after": date}) <= 1800


async def test_a_refused_connection_costs_nothing(connect, writer_env, ledger):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://user:hunter2@127.0.0.1:{not_listening.getsockname()[1]}"
        gateway = connect(**writer_env | {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": url})
        with pytest.raises(ModelUnavailableError, match="could not be reached") as failure:
            await gateway.ask(insight_prompt(), Insight, ledger)

    assert ledger.only.settled == NOTHING_BILLED
    assert "hunter2" not in str(failure.value)


async def test_a_timeout_leaves_the_reservation(connect, writer_env, stand_in, ledger):
    stand_in.script("hang")
    with pytest.raises(ModelUnavailableError, match="RUMEN_LLM_TIMEOUT_MS"):
        await connect(**writer_env, RUMEN_LLM_TIMEOUT_MS="1000").ask(insight_prompt(), Insight, ledger)
    assert ledger.only.settled is None


@pytest.mark.parametrize("script", [{"mode": "disconnect"}, {"mode": "html"}, {"mode": "status", "status": 504}])
async def test_a_lost_reply_leaves_the_reservation(gateway, stand_in, ledger, script):
    stand_in.script(**script)
    with pytest.raises(ModelUnavailableError):
        await gateway.ask(insight_prompt(), Insight, ledger)
    assert stand_in.counts().calls == 1
    assert ledger.only.settled is None


async def test_a_cancelled_call_leaves_the_reservation(gateway, stand_in, ledger):
    with stand_in.holding():
        call = asyncio.create_task(gateway.ask(insight_prompt(), Insight, ledger))
        await asyncio.to_thread(stand_in.wait_until, lambda counts: counts.held)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
    assert ledger.only.settled is None
