from tests.support.api import Api

REDIS = ("We use Redis for the cache.", "2024-01-10T09:00:00Z")
VALKEY = ("We moved to Valkey for the cache.", "2024-06-10T09:00:00Z")


def test_a_replaced_fact_is_closed_in_whichever_order_it_is_ingested(streaming, model):
    worker = streaming.start_worker(model.env, wait=False)
    api = Api(streaming)
    streaming.await_worker(worker)
    orders = {"forward": (REDIS, VALKEY), "backward": (VALKEY, REDIS)}
    episodes = {}
    for step in range(2):
        for project, order in orders.items():
            episodes[project, order[step]] = api.say(*order[step], project=project, id=order[step][1])
        streaming.wait()

    def facts(project, **query):
        hits = api.search("What do we use for the cache?", project=project, **query)
        return [name for hit in hits if hit["kind"] == "fact" for name in ("Redis", "Valkey") if name in hit["text"]]

    for project in orders:
        assert (facts(project), facts(project, as_of="2024-03-01")) == (["Valkey"], ["Redis"])
        assert api.search("Valkey", project=project)[0]["tier"] == 1
        [closed] = api.read("/memory/entity", name="Redis", project=project)["facts"]
        assert (closed["t_valid"], closed["t_invalid"], closed["valid"]) == (REDIS[1], VALKEY[1], False)

    move = episodes["forward", VALKEY]
    assert api.say(*VALKEY, project="forward", id=VALKEY[1]) == move
    assert api.read(f"/memory/episodes/{move}")["state"] == "done"
    assert api.delete(f"/memory/episodes/{move}").status_code == 204
    streaming.wait()
    assert (facts("forward"), facts("backward")) == (["Redis"], ["Valkey"])
    assert [each["stage"] for each in api.read("/lag")] == [
        "capture",
        "route",
        "live",
        "bulk",
        "gate",
        "calls",
        "parked",
    ]
    assert "Valkey" not in streaming.logs()
