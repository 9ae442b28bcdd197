"""Model-written memories for tests."""

from itertools import islice

from benchmarks.probes import pairs

WEBHOOKS = (
    "The payment webhook was delivered twice and we charged the customer twice. Webhook handlers must be "
    "idempotent: store the event id and skip duplicates.",
    "A retried webhook shipped two parcels. Make every webhook handler idempotent by storing the event id and "
    "skipping duplicates.",
    "The billing webhook arrived twice again. The handler now stores each event id, so duplicates are skipped and "
    "it is idempotent.",
    "Webhooks can be delivered twice, so an idempotent handler stores the event id first and skips any duplicate.",
)
TIME_ZONES = (
    "Invoices were dated a day early because timestamps were stored in local time. Store every timestamp in UTC "
    "and convert it only for display.",
    "The chart had a gap at daylight saving, since timestamps were stored in local time. Timestamps are now stored "
    "in UTC and converted for display.",
)
UNRELATED = (
    "The office plants need watering on Mondays, and the fern prefers shade.",
    "We chose a serif typeface for the printed annual report because it reads better on paper.",
    "The bicycle courier only collects parcels before noon.",
    "Sourdough rises too fast in summer, so use colder water.",
    "The telescope mount needs polar alignment before any long exposure.",
    "Our accountant wants receipts scanned by the fifth of each month.",
)


def related_pairs(count, seed=0):
    """Each pair connects with itself; the invented names keep the pairs apart."""
    return list(islice(pairs(seed), count))
