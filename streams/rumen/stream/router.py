"""Separates live changes from bursts, whoever wrote them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rumen.stream.kafka.notices import Change

# A transaction that changes more rows of one table than this is bulk.
LIVE_TRANSACTION_ROWS = 16
# Smaller transactions are live until they come faster than people and their agents write.
LIVE_PER_SECOND = 20
LIVE_BURST = 50


@dataclass
class _Allowance:
    left: float = LIVE_BURST
    at_ms: int = 0

    def take(self, at_ms: int) -> bool:
        # Commit time, not ours: a backlog of ordinary changes is still live when it is read at once.
        self.left = min(LIVE_BURST, self.left + max(0, at_ms - self.at_ms) * LIVE_PER_SECOND / 1000)
        self.at_ms = at_ms
        if self.left < 1:
            return False
        self.left -= 1
        return True


class Router:
    """For one table, whose changes it must be given in commit order."""

    def __init__(self) -> None:
        self._carried: Counter[int | None] = Counter()
        # Recalls are a steady patter of updates, and must not use up the allowance for new rows.
        self._allowances: defaultdict[str, _Allowance] = defaultdict(_Allowance)

    def are_live(self, changes: Sequence[Change]) -> list[bool]:
        sizes = self._carried + Counter(change.source.transaction for change in changes)
        if changes:
            last = changes[-1].source.transaction
            self._carried = Counter({last: sizes[last]})
        return [
            sizes[change.source.transaction] <= LIVE_TRANSACTION_ROWS
            and self._allowances[change.op].take(change.source.committed_ms)
            for change in changes
        ]
