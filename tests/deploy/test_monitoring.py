"""The alert rules and the dashboard, against promtool and against what Rumen exports."""

import asyncio
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from rumen.stream.monitor.metrics import exposition

ROOT = Path(__file__).parents[2]
RULES = ROOT / "deploy/prometheus"
ALERTS = yaml.safe_load((RULES / "alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())["panels"]
QUERIES = [alert["expr"] for alert in ALERTS] + [target["expr"] for panel in PANELS for target in panel["targets"]]


def promtool(*arguments, stdin=""):
    # conda-forge's prometheus comes without it.
    if not shutil.which("promtool"):
        pytest.skip("promtool is not on the PATH. It comes with Prometheus, and Debian's package of that.")
    done = subprocess.run(["promtool", *arguments], cwd=RULES, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_fires_when_it_should_and_has_a_runbook_entry():
    names = {alert["alert"] for alert in ALERTS}
    assert set(re.findall(r"alertname: (\w+)", (RULES / "alerts.test.yml").read_text())) == names
    assert set(re.findall(r"^### (Rumen\w+)$", (ROOT / "docs/monitoring.md").read_text(), re.M)) == names
    promtool("test", "rules", "alerts.test.yml")


def test_every_query_is_valid(tmp_path):
    rules = [{"record": f"query:{number}", "expr": query} for number, query in enumerate(QUERIES)]
    (tmp_path / "queries.yml").write_text(yaml.safe_dump({"groups": [{"name": "all", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "queries.yml")


def test_every_metric_and_label_that_a_query_names_is_exported(streaming):
    text = asyncio.run(exposition(streaming.settings)).decode()
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    exported = {name: [each for each in samples if each.name == name] for name in {each.name for each in samples}}
    for name, selector in re.findall(r"(rumen_\w+)(\{.*?\})?", " ".join(QUERIES)):
        assert exported.get(name), name
        for label, values in re.findall(r'(\w+)[=!~]+"(.*?)"', selector):
            assert set(values.split("|")) <= {sample.labels[label] for sample in exported[name]}, (name, selector)
    promtool("check", "metrics", stdin=text)
