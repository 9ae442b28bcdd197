"""Separates live changes from bursts, whoever wrote them."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from rumen.stream.kafka.notices import Change

# A transaction that changes more rows of one table than this is bulk.
LIVE_TRANSACTION_ROWS = 16
# Smaller transactions are live until they come faster than people and their agents write.
LIVE_PER_SECOND = 20
LIVE_BURST = 50
# Past that, each space still has this many live changes in a period.
QUIET_ROWS = 5
_QUIET_PERIOD_MS = 10_000

SpacesOf = Callable[[Sequence[Change]], Awaitable[Sequence[str | None]]]
"""The space of each change, or None where no other space can have crowded it out."""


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
        # For quiet spaces. It keeps a burst over many spaces out of the live lane.
        self._reserves: defaultdict[str, _Allowance] = defaultdict(_Allowance)
        self._crowded_out: Counter[tuple[str, str]] = Counter()
        self._period = 0

    async def are_live(self, changes: Sequence[Change], spaces_of: SpacesOf) -> list[bool]:
        """Asks for spaces only once the table's allowance has run out, and then once for the whole batch."""
        sizes = self._carried + Counter(change.source.transaction for change in changes)
        if changes:
            last = changes[-1].source.transaction
            self._carried = Counter({last: sizes[last]})
        small = [sizes[change.source.transaction] <= LIVE_TRANSACTION_ROWS for change in changes]
        live = [
            is_small and self._allowances[change.op].take(change.source.committed_ms)
            for change, is_small in zip(changes, small, strict=True)
        ]
        if crowded := [place for place in range(len(changes)) if small[place] and not live[place]]:
            for place, space in zip(crowded, await spaces_of([changes[each] for each in crowded]), strict=True):
                live[place] = space is not None and self._is_quiet(space, changes[place])
        return live

    def _is_quiet(self, space: str, change: Change) -> bool:
        at_ms = change.source.committed_ms
        if at_ms // _QUIET_PERIOD_MS != self._period:
            self._period = at_ms // _QUIET_PERIOD_MS
            self._crowded_out.clear()
        self._crowded_out[space, change.op] += 1
        return self._crowded_out[space, change.op] <= QUIET_ROWS and self._reserves[change.op].take(at_ms)
