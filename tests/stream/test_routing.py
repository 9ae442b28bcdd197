import asyncio
from uuid import uuid4

from rumen.stream.kafka.notices import Change
from rumen.stream.router import LIVE_BURST, QUIET_ROWS, Router


def change(transaction, at_ms, op="c"):
    return Change.model_validate({"op": op, "source": {"txId": transaction, "ts_ms": at_ms}, "after": {"id": uuid4()}})


def are_live(router, changes, space_of=lambda _: None):
    async def spaces_of(crowded):
        return list(map(space_of, crowded))

    return asyncio.run(router.are_live(changes, spaces_of))


def test_a_quiet_space_stays_live_beside_one_that_writes_fifty_rows_a_second():
    changes = [change(number, number * 20) for number in range(3000)]
    spaces = dict.fromkeys(range(7, 3000, 199), "quiet")
    live = are_live(Router(), changes, lambda each: spaces.get(each.source.transaction, "busy"))
    assert all(live[number] for number in spaces)
    assert sum(live) <= sum(are_live(Router(), changes)) + len(spaces) + 6 * QUIET_ROWS


def test_a_burst_over_many_spaces_is_bulk():
    changes = [change(number, 1000) for number in range(5000)]
    assert sum(are_live(Router(), changes, lambda each: str(each.source.transaction))) == 2 * LIVE_BURST


def test_no_space_is_looked_up_for_ordinary_changes_or_a_large_transaction():
    asked = []
    are_live(
        Router(), [*(change(n, n * 1000) for n in range(200)), *(change(999, 200_000) for _ in range(99))], asked.append
    )
    assert asked == []


def test_a_large_transaction_is_bulk_to_its_last_row_and_the_next_memory_is_live():
    router = Router()
    assert not any(are_live(router, [change(1, 1000) for _ in range(100)]))
    assert are_live(router, [change(1, 1000), change(2, 1001)]) == [False, True]


def test_a_burst_of_small_transactions_turns_bulk_and_recovers():
    router = Router()
    assert sum(are_live(router, [change(number, 1000) for number in range(500)])) == LIVE_BURST
    assert are_live(router, [change(501, 1100)]) == [True]


def test_a_backlog_of_ordinary_changes_is_live():
    assert all(are_live(Router(), [change(number, number * 1000) for number in range(500)]))


def test_recall_bumps_do_not_push_a_new_memory_out_of_the_live_lane():
    bumps = [change(number, 1000, "u") for number in range(500)]
    assert are_live(Router(), [*bumps, change(501, 1000)])[-1]


def test_a_delete_is_trusted_for_its_key_alone():
    key = uuid4()
    deleted = Change.model_validate({"op": "d", "source": {"ts_ms": 1}, "before": {"id": key, "memory_id": ""}})
    assert (deleted.subject("id"), deleted.subject("memory_id")) == (key, None)
