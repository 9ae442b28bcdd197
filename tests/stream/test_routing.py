from uuid import uuid4

from rumen.stream.kafka.notices import Change
from rumen.stream.router import LIVE_BURST, Router


def change(transaction, at_ms, op="c"):
    return Change.model_validate({"op": op, "source": {"txId": transaction, "ts_ms": at_ms}, "after": {"id": uuid4()}})


def test_a_large_transaction_is_bulk_to_its_last_row_and_the_next_memory_is_live():
    router = Router()
    assert not any(router.are_live([change(1, 1000) for _ in range(100)]))
    assert router.are_live([change(1, 1000), change(2, 1001)]) == [False, True]


def test_a_burst_of_small_transactions_turns_bulk_and_recovers():
    router = Router()
    assert sum(router.are_live([change(number, 1000) for number in range(500)])) == LIVE_BURST
    assert router.are_live([change(501, 1100)]) == [True]


def test_a_backlog_of_ordinary_changes_is_live():
    assert all(Router().are_live([change(number, number * 1000) for number in range(500)]))


def test_recall_bumps_do_not_push_a_new_memory_out_of_the_live_lane():
    bumps = [change(number, 1000, "u") for number in range(500)]
    assert Router().are_live([*bumps, change(501, 1000)])[-1]


def test_a_delete_is_trusted_for_its_key_alone():
    key = uuid4()
    deleted = Change.model_validate({"op": "d", "source": {"ts_ms": 1}, "before": {"id": key, "memory_id": ""}})
    assert (deleted.subject("id"), deleted.subject("memory_id")) == (key, None)
