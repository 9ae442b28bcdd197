"""`rumen status` shows the exclusions that the workers go by, whatever the asker's own settings say."""

import json
from contextlib import closing

from tests.support.api import Api
from tests.support.site import eventually


def shown(site, env=None):
    table = site.run("status", env={"COLUMNS": "200"} | (env or {})).stdout
    rows = [" ".join(line.split()) for line in table.splitlines() if line.startswith("excluded")]
    return rows, json.loads(site.run("status", "--json", env=env).stdout)["excluded_projects"]


def test_the_exclusions_in_force_are_shown(streaming):
    site = streaming
    with closing(Api(site)) as api:
        assert shown(site) == (["excluded none"], [])
        assert api.read("/status")["excluded_projects"] == []

        worker = site.start_worker({"RUMEN_EMBEDDER": "none", "RUMEN_EXCLUDE_PROJECTS": "health,my diary"})
        assert shown(site) == (["excluded health, my diary"], ["health", "my diary"])
        assert eventually(lambda: api.read("/status")["excluded_projects"]) == ["health", "my diary"]
        site.stop(worker)

    [in_force, pending], listed = shown(site, {"RUMEN_EXCLUDE_PROJECTS": "health,taxes"})
    assert (in_force, listed) == ("excluded health, my diary", ["health", "my diary"])
    assert pending.startswith("excluded not yet taxes. Run `rumen up`")
