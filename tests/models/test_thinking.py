"""Thinking counts against the output limit, and models differ in whether it can be turned off."""

import pytest

from rumen.models.failures import BadReplyError, ModelUnavailableError
from rumen.models.gateway import THINKING_TOKENS
from tests.models.support import Insight, insight_prompt

LIMIT = insight_prompt().max_output_tokens


def sent(stand_in):
    """Each request's effort and output limit, whichever API took it."""

    def effort(body):
        off = "none" if body.get("thinking") == {"type": "disabled"} else None
        return off or body.get("reasoning_effort") or body.get("output_config", {}).get("effort")

    return [(effort(each["body"]), each["body"]["max_tokens"]) for each in stand_in.requests()]


@pytest.mark.parametrize(
    ("rejections", "effort"),
    [
        (['"thinking.type.disabled" is not supported for this model. Use "output_config.effort".'], "low"),
        (['To turn thinking off on this model, send "thinking": {"type": "between_tools"}'], "low"),
        (["Unsupported value: 'reasoning_effort' does not support 'none' with this model."], "low"),
        (["Unrecognized request argument supplied: reasoning_effort"], None),
        (["Reasoning cannot be disabled.", "This model does not support the effort parameter."], None),
    ],
)
async def test_a_model_that_must_think_is_given_room_and_keeps_its_schema(
    gateway, stand_in, ledger, rejections, effort
):
    for message in rejections:
        stand_in.script("status", status=400, message=message)
        with pytest.raises(ModelUnavailableError, match="think"):
            await gateway.ask(insight_prompt(), Insight, ledger)
    stand_in.script("pondering")
    assert await gateway.ask(insight_prompt(), Insight, ledger)

    first, *_, last = sent(stand_in)
    assert (first, last) == (("none", LIMIT), (effort, LIMIT + THINKING_TOKENS))
    assert "json_schema" in str(stand_in.requests()[-1])
    assert ledger.reservations[-1].usd > ledger.reservations[-1].settled.usd > ledger.reservations[0].usd


async def test_a_server_that_thinks_unasked_wastes_one_reply(gateway, stand_in, ledger):
    stand_in.script("pondering", times=None)
    with pytest.raises(BadReplyError):
        await gateway.ask(insight_prompt(), Insight, ledger)
    assert await gateway.ask(insight_prompt(), Insight, ledger)


async def test_a_reply_that_is_merely_too_long_raises_no_limit(gateway, stand_in, ledger):
    stand_in.script("literal", reply="On and on. " * LIMIT)
    with pytest.raises(BadReplyError):
        await gateway.ask(insight_prompt(), Insight, ledger)
    await gateway.ask(insight_prompt(), Insight, ledger)
    assert sent(stand_in) == [("none", LIMIT)] * 2
