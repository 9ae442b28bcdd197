import pytest

from rumen.db.publication import Slot
from rumen.stream.capture.connector import State
from rumen.stream.capture.repair import repair_for
from rumen.stream.capture.repair_queries import Idle
from rumen.stream.monitor.lag import Lag, pace

SOUND = Slot(streaming=False, lost=False, bytes_behind=0)
LOST = Slot(streaming=False, lost=True, bytes_behind=0)


@pytest.mark.parametrize(
    ("state", "slot", "idle", "repair"),
    [
        ("MISSING", SOUND, Idle(0, 0, False), "install"),
        ("FAILED", SOUND, Idle(0, 0, False), "restart"),
        ("FAILED", SOUND, Idle(0, 1, False), "reset"),
        ("FAILED", None, Idle(0, 0, False), "reset"),
        ("RUNNING", LOST, Idle(0, 0, False), "reset"),
        ("STOPPED", None, Idle(0, 1, False), "reset"),
        ("RUNNING", None, Idle(2, 0, False), None),
        ("RUNNING", SOUND, Idle(600, 0, True), None),
        ("RUNNING", SOUND, Idle(600, 0, False), "restart"),
        ("PAUSED", LOST, Idle(600, 0, False), None),
    ],
)
def test_the_gentlest_repair_that_can_work_comes_first(state, slot, idle, repair):
    assert repair_for(State(state), slot, idle) == repair


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (Lag("bulk", 6400, 9, handled=0, records=100), Lag("bulk", 5120, 9, handled=20, records=80), (640, 8)),
        (Lag("live", 0, 0, handled=5, records=0), Lag("live", 0, 0, handled=25, records=0), (10, None)),
        (Lag("live", 10, 1, handled=0, records=10), Lag("live", 30, 3, handled=4, records=30), (2, None)),
        (Lag("gate", 50, 9), Lag("gate", 40, 9), (5, 8)),
        (Lag("capture", None, 20), Lag("capture", 0, 0), (None, None)),
    ],
)
def test_pace_over_two_seconds(before, after, expected):
    assert pace(before, after, 2) == expected
