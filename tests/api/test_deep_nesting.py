"""Deeply nested input is refused by the real programs, which may each take only a little more memory."""

import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from rumen.text.limits import MAX_NESTING

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can cap another process's memory.")

SPARE_BYTES = 100 * 2**20
DEPTHS = (MAX_NESTING + 1, 900, 20_000, 1_000_000)


def nested(depth):
    return "[" * depth + "]" * depth


def cap_memory(process):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    cap = int(status["VmData"].split()[0]) * 1024 + SPARE_BYTES
    resource.prlimit(process.pid, resource.RLIMIT_DATA, (cap, cap))


def start(site, command, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen([sys.executable, "-m", "rumen", command, *arguments], env=site.env, text=True, **pipes)
    site.processes.append(process)
    return process


@pytest.mark.parametrize("form", ["[{first},\n{deep}]", "{{\n{first_fields}\n{deep}", "{first}\n{deep}"])
def test_an_import_file(site, tmp_path, form):
    first, deep = '{"content": "first"}', f'{{"content": "deep", "metadata": {{"a": {nested(20_000)}}}}}'
    (tmp_path / "empty.jsonl").touch()
    process = start(site, "import", tmp_path / "empty.jsonl", "-")
    assert "is empty" in process.stderr.readline(), "it has started, and now waits for its input"
    cap_memory(process)
    _, said = process.communicate(form.format(first=first, first_fields=first[1:], deep=deep), timeout=240)
    assert (process.returncode, "line " in said, "nested too deeply" in said) == (2, True, True), said[-2000:]
    assert site.value("SELECT content FROM memory_items") == "first"


def test_a_request_body(api):
    api.say("The store is open. " + "[" * 900)
    cap_memory(api.process)
    for path, field in (("/memory/remember", "text"), ("/memory/ingest", "project"), ("/failed/retry", "ids")):
        bodies = [f'{{"{field}": {nested(depth)}}}'.encode() for depth in DEPTHS]
        for body in (*bodies, iter(bytes([byte]) for byte in bodies[0])):
            answer = api.post(path, content=body, headers={"Content-Type": "application/json"})
            assert (answer.status_code, "nested too deeply" in answer.text) == (400, True)


def test_an_mcp_call(site):
    process = start(site, "mcp")

    def ask(method, params):
        print(
            f'{{"jsonrpc": "2.0", "id": 7, "method": "{method}", "params": {params}}}', file=process.stdin, flush=True
        )
        return json.loads(process.stdout.readline())

    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    ask("initialize", json.dumps(greeting))
    print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=process.stdin, flush=True)
    cap_memory(process)
    for depth in DEPTHS:
        # The SDK reads a list that comes as a string.
        for tool, name, value in (("remember", "text", nested(depth)), ("cite", "ids", f'"{nested(depth)}"')):
            answer = ask("tools/call", f'{{"name": "{tool}", "arguments": {{"{name}": {value}}}}}')
            # JSON-RPC answers a message that cannot be parsed without its id.
            assert answer["id"] == 7 or answer["error"]["code"] == -32700
            assert "error" in answer or "validation error" in answer["result"]["content"][0]["text"]
    assert not ask("tools/call", '{"name": "questions", "arguments": {}}')["result"]["isError"]
    assert "Traceback" not in process.communicate(timeout=240)[1]
