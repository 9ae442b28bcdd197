"""Hindsight as a peer: the same conversations, embedding model and Postgres, and its own instant mock model.

It is installed once, into an environment of its own, and listens on loopback only.
"""

import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psycopg

from benchmarks import recall, resources
from benchmarks.insights import lone_memories
from benchmarks.lab import CAPS_LIFTED, Figure, Lab, Running, milliseconds, percentile, until
from benchmarks.probes import pairs
from rumen.models.local_model import download_local_model
from rumen.settings import downloads_dir

_PACKAGES = ("hindsight-api-slim[local-onnx]==1.1.0", "openai<3")
# Its quickest settings. The graph arm lowers its recall on these conversations, so it is off too.
_BEST = {
    "HOST": "127.0.0.1",
    "LOG_LEVEL": "error",
    "EMBEDDINGS_PROVIDER": "onnx",
    "EMBEDDINGS_ONNX_MAX_TOKENS": "256",
    "EMBEDDINGS_ONNX_QUERY_PREFIX": " ",
    "EMBEDDINGS_ONNX_PASSAGE_PREFIX": " ",
    "RERANKER_PROVIDER": "rrf",
    "ENABLE_GRAPH_RETRIEVAL": "false",
    "ENABLE_TEMPORAL_RETRIEVAL": "false",
    # Its mock model would make four facts of each text, and so four times the work.
    "RETAIN_EXTRACTION_MODE": "chunks",
    "LLM_TRACE_ENABLED": "false",
    "WORKER_POLL_INTERVAL_MS": "20",
}


# Each with its unit, whether more is better, and how many times better Rumen should be.
_SHARED = {
    "turns made searchable": ("turns/s", True, 3),
    "evidence recall@10": ("", True, 1),
    "search, p95": ("ms", False, 3),
    "memory with every server, after that": ("MiB", False, 2),
    "start-up": ("s", False, 2),
    "write to insight, p50": ("ms", False, 2.5),
    "write to insight, p95": ("ms", False, 2.5),
}


def measure(lab: Lab) -> Iterator[Figure]:
    conversations, count = recall.load_conversations(lab), lab.size(60, 3)
    ours, theirs = list(_rumen(lab, conversations, count)), list(_hindsight(lab, conversations, count))
    for (name, (unit, more_is_better, least)), our, their in zip(_SHARED.items(), ours, theirs, strict=True):
        advantage = our / their if more_is_better else their / our
        floor = f"Rumen {our:.4g}, Hindsight {their:.4g} {unit}"
        yield Figure(name, advantage, "times better", at_least=least, floor=floor)


def _rumen(lab: Lab, conversations: Sequence[dict], count: int) -> Iterator[float]:
    """The shared figures, in order."""
    with lab.stack() as stack:
        with stack.http() as http:
            _, rate = recall.ingest(stack, http, conversations)
            yield from (figure.value for figure in (rate, *recall.answers(http, conversations)))
        yield resources.pss_mib(resources.processes(stack))
        stack.rumen("down")
        yield milliseconds(lambda: stack.rumen("up", "--detach", env=lab.model.env | CAPS_LIFTED)) / 1000
    # In an empty store, as Hindsight's is. Given a model, the first would be busy reading all those turns.
    with lab.stack(lab.model.env | CAPS_LIFTED) as stack:
        yield from (figure.value for figure in lone_memories(stack, count, "", p50=None, p95=None))


def _hindsight(lab: Lab, conversations: Sequence[dict], count: int) -> Iterator[float]:
    """The same. Its start-up finds Postgres running, and the tables made."""
    program = _installed()
    with lab.stack(workers=0) as stack:
        # Only the stack's Postgres is wanted, and the rest must not take its share of the processor.
        others = resources.processes(stack, "kafka", "connect", "api")
        for process in others:
            process.suspend()
        try:
            verbatim = {"DATABASE_URL": _new_database(stack, "turns"), "LLM_PROVIDER": "none"}
            with _serving(program, stack, verbatim) as (http, pid, _):
                yield from _conversations(http, conversations)
                yield resources.pss_mib(resources.family([pid]) | resources.processes(stack, "postgres"))
            with _serving(program, stack, verbatim) as (_, _, seconds):
                yield seconds
            # Given a model, it would be busy consolidating all those turns.
            url = _new_database(stack, "notes")
            with _serving(program, stack, {"DATABASE_URL": url, "LLM_PROVIDER": "mock"}) as (http, _, _):
                yield from _write_to_insight(http, url, [text for _, text in islice(pairs(seed=0), count)])
        finally:
            for process in others:
                process.resume()


def _new_database(stack: Running, name: str) -> str:
    with stack.connect() as conn:
        conn.execute(f"CREATE DATABASE {name}")
    return urlsplit(stack.endpoints["DATABASE_URL"])._replace(path=f"/{name}").geturl()


def _installed() -> Path:
    folder = downloads_dir() / "hindsight"
    program = folder / "bin" / "hindsight-api"
    if not program.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *_PACKAGES], check=True)
    return program


@contextmanager
def _serving(program: Path, stack: Running, settings: Mapping[str, str]) -> Iterator[tuple[httpx2.Client, int, float]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    model = download_local_model()
    settings = {
        **_BEST,
        **settings,
        "PORT": str(port),
        "EMBEDDINGS_ONNX_MODEL_PATH": str(model / "onnx" / "model_quantized.onnx"),
        "EMBEDDINGS_ONNX_TOKENIZER_NAME_OR_PATH": "Xenova/all-MiniLM-L6-v2",
    }
    env = {name: value for name, value in stack.env.items() if not name.startswith("HINDSIGHT")}
    env |= {f"HINDSIGHT_API_{name}": value for name, value in settings.items()}
    # Its model library would otherwise fetch a price list on import.
    env |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    log, started = stack.settings.home / "hindsight.log", time.perf_counter()
    with (
        log.open("w") as output,
        subprocess.Popen([program], env=env, cwd=stack.settings.home, stdout=output, stderr=output) as process,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=600) as http,
    ):

        def answers() -> bool:
            if process.poll() is not None:
                raise RuntimeError(f"Hindsight exited:\n{log.read_text()[-3000:]}")
            try:
                return http.get("/health").is_success
            except httpx2.TransportError:
                return False

        try:
            until(answers, timeout=300, pause=0.05)
            yield http, process.pid, time.perf_counter() - started
        finally:
            process.terminate()


def _retain(http: httpx2.Client, bank: str, items: Sequence[dict]) -> None:
    http.post(f"/v1/default/banks/{bank}/memories", json={"items": items}).raise_for_status()


def _conversations(http: httpx2.Client, conversations: Sequence[dict]) -> Iterator[float]:
    turns, started = 0, time.perf_counter()
    for conversation in conversations:
        # A whole conversation to a request, which lets it embed in full batches.
        items = [
            {"content": f"{each['speaker']}: {each['text']}", "timestamp": each["at"], "metadata": {"turn": each["id"]}}
            for episode in recall.episodes(conversation)
            for each in episode["messages"]
        ]
        _retain(http, conversation["sample_id"], items)
        turns += len(items)
    yield turns / (time.perf_counter() - started)

    shares, delays = [], []
    for conversation in conversations:
        route = f"/v1/default/banks/{conversation['sample_id']}/memories/recall"
        for question, evidence in recall.questions(conversation):
            started = time.perf_counter()
            response = http.post(route, json={"query": question, "budget": "low", "max_tokens": 1024})
            delays.append((time.perf_counter() - started) * 1000)
            found = {hit["metadata"]["turn"] for hit in response.raise_for_status().json()["results"][:10]}
            shares.append(len(evidence & found) / len(evidence))
    yield statistics.fmean(shares)
    yield percentile(delays, 95)


def _write_to_insight(http: httpx2.Client, url: str, texts: Sequence[str]) -> Iterator[float]:
    """Its counterpart of an insight is the observation that consolidation makes of a new fact."""
    count = "SELECT count(*) FROM memory_units WHERE bank_id = 'notes' AND fact_type = 'observation'"
    with psycopg.connect(url, autocommit=True) as conn:

        def write(text: str) -> None:
            [before] = conn.execute(count).fetchone()
            _retain(http, "notes", [{"content": text}])
            until(lambda: conn.execute(count).fetchone()[0] > before, timeout=30, pause=0.003)

        delays = []
        for text in texts:
            delays.append(milliseconds(lambda text=text: write(text)))
            time.sleep(0.5)
    yield from (percentile(delays[1:], percent) for percent in (50, 95))
