import asyncio

import pytest
from aiokafka.errors import KafkaConnectionError

from rumen.errors import NotRunningError
from rumen.stream.retry import retry_for, until_it_works


def failing(*errors):
    """Raises each error in turn, then succeeds. It is a lambda, as many callers' actions are."""
    left = list(errors)

    async def action():
        if left:
            raise left.pop(0)
        return "done"

    return lambda: action()


async def test_transient_errors_are_retried():
    assert await until_it_works(failing(KafkaConnectionError(), TimeoutError())) == "done"
    assert await retry_for(failing(NotRunningError("away"))) == "done"


@pytest.mark.parametrize("policy", [until_it_works, retry_for])
@pytest.mark.parametrize("error", [ValueError, asyncio.CancelledError])
async def test_other_errors_and_cancellation_are_not(policy, error):
    with pytest.raises(error):
        await policy(failing(error()))


async def test_the_services_own_error_is_raised_when_time_is_up():
    with pytest.raises(NotRunningError, match="Start Kafka"):
        await retry_for(failing(NotRunningError("Start Kafka")), seconds=0)
