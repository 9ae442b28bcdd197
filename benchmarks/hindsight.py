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

from benchmarks import corpus, recall, resources
from benchmarks.lab import Figure, Lab, Running, milliseconds, percentile, until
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
    "LLM_TRACE_ENABLED": "false",
    "WORKER_POLL_INTERVAL_MS": "20",
}


def measure(lab: Lab) -> Iterator[Figure]:
    program = _installed()
    with lab.stack(workers=0) as stack:
        # Only the stack's Postgres is wanted, and the rest must not take its share of the processor.
        others = resources.processes(stack, "kafka", "connect", "api")
        for process in others:
            process.suspend()
        try:
            with stack.connect() as conn:
                conn.execute("CREATE DATABASE hindsight")
            url = urlsplit(stack.endpoints["DATABASE_URL"])._replace(path="/hindsight").geturl()
            with _serving(program, stack, {"DATABASE_URL": url, "LLM_PROVIDER": "none"}) as (http, pid, _):
                yield from _conversations(http, recall.load_conversations(lab))
                memory = resources.pss_mib(resources.family([pid]) | resources.processes(stack, "postgres"))
                yield Figure("Hindsight: memory with its Postgres, after that", memory, "MiB")
            with _serving(program, stack, {"DATABASE_URL": url, "LLM_PROVIDER": "mock"}) as (http, _, seconds):
                yield Figure("Hindsight: start-up, Postgres running and migrated", seconds, "s")
                yield from _write_to_insight(http, url, list(islice(corpus.texts(lab, 9), lab.size(30, 3))))
        finally:
            for process in others:
                process.resume()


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


def _conversations(http: httpx2.Client, conversations: Sequence[dict]) -> Iterator[Figure]:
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
    yield Figure("Hindsight: turns made searchable", turns / (time.perf_counter() - started), "turns/s")

    shares, delays = [], []
    for conversation in conversations:
        route = f"/v1/default/banks/{conversation['sample_id']}/memories/recall"
        for question, evidence in recall.questions(conversation):
            started = time.perf_counter()
            response = http.post(route, json={"query": question, "budget": "low", "max_tokens": 1024})
            delays.append((time.perf_counter() - started) * 1000)
            found = {hit["metadata"]["turn"] for hit in response.raise_for_status().json()["results"][:10]}
            shares.append(len(evidence & found) / len(evidence))
    yield Figure(f"Hindsight: evidence recall@10, {len(shares)} questions", statistics.fmean(shares), "")
    yield Figure("Hindsight: search, p95", percentile(delays, 95), "ms")


def _write_to_insight(http: httpx2.Client, url: str, texts: Sequence[str]) -> Iterator[Figure]:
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
    for percent in (50, 95):
        yield Figure(
            f"Hindsight: write to observation, nearly empty bank, p{percent}", percentile(delays[1:], percent), "ms"
        )
