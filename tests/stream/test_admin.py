import pytest
from aiokafka.admin import NewTopic

from rumen.errors import RumenError
from rumen.stream.kafka.admin import admin_client, create_topics


async def test_the_brokers_reason_for_refusing_a_topic_is_passed_on(kafka, site):
    async with admin_client(site.settings) as admin:
        # Kafka does not tell a dot from an underscore.
        await admin.create_topics([NewTopic(f"{site.settings.namespace}_live", 1, 1)])
    with pytest.raises(RumenError, match="collides with existing topic"):
        await create_topics(site.settings, [])
