from tests.support.notes import WEBHOOKS
from tests.support.site import eventually


def test_a_running_worker_withdraws_what_a_truncate_removed(streaming):
    streaming.start_worker()
    streaming.insert_many(WEBHOOKS[:2])
    eventually(lambda: streaming.sql("SELECT id FROM rumen_insights"))

    streaming.sql("TRUNCATE memory_items CASCADE")
    eventually(lambda: not streaming.sql("SELECT id FROM rumen_insights UNION SELECT id FROM rumen.documents"))
