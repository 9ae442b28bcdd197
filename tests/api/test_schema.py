import subprocess
import sys

from tests.support.api import TOKEN
from tests.support.review import TABS, add_series, scanned_cluster


async def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_document(kafka, api, bench):
    await scanned_cluster(bench)
    await add_series(bench, TABS, source_type="decision")
    options = {
        "header": f"Authorization: Bearer {TOKEN}",
        "checks": "not_a_server_error,status_code_conformance,response_schema_conformance",
        "phases": "coverage,fuzzing",
        "max-examples": 10,
        "seed": 1,
        "suppress-health-check": "all",
        # The first never ends, and the second answers 503 with no running worker.
        "exclude-path-regex": "^/(insights/stream|replay)$",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{api.url}/openapi.json"]
    command += [f"--{name}={value}" for name, value in options.items()]
    done = subprocess.run(command, cwd=bench.site.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    assert bench.site.value("SELECT count(*) FROM rumen.episodes") > 0
    assert "ERROR" not in bench.site.logs()
