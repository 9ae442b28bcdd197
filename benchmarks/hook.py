"""`rumen hook`: how often it speaks on a prompt, and how long it takes. The prompts are model-written."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks import corpus
from benchmarks.lab import Figure, Lab, Running, milliseconds
from benchmarks.lessons import read_lines

_PROMPTS = read_lines(Path(__file__).with_name("hook_prompts.jsonl"))


def measure(lab: Lab) -> Iterator[Figure]:
    memories, labels = (read_lines(lab.data / "lessons" / name) for name in ("memories.jsonl", "labels.jsonl"))
    with lab.stack() as stack:
        stack.load(memories[: lab.size(len(memories), 150)])
        stack.rumen("wait")
        yield from _relevance(stack, labels, "small store")
        yield from timing(stack)
        others = corpus.records(corpus.texts(lab, seed=1), corpus.PROJECTS)
        stack.load(list(islice(others, lab.size(11_000, 100))))
        stack.rumen("wait")
        yield from _relevance(stack, labels, "large store")


def added(stack: Running, prompt: str, space: str = "default") -> str:
    event = {"hook_event_name": "UserPromptSubmit", "cwd": "/benchmark", "prompt": prompt}
    command = [sys.executable, "-m", "rumen", "hook", "--space", space]
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True, env=stack.env, check=True)
    if done.stderr:  # It exits 0 whatever happens.
        raise RuntimeError(done.stderr)
    return done.stdout


def _warm(stack: Running, space: str) -> None:
    """The API loads its embedder at the first search."""
    stack.rumen("search", "anything at all", "--space", space)


def _relevance(stack: Running, labels: list[dict], store: str) -> Iterator[Figure]:
    _warm(stack, "default")
    for half, held_back in ((f"tuned on, {store}", False), (f"held back, {store}", True)):
        answers = [
            (each["lesson"], added(stack, each["prompt"])) for each in _PROMPTS if each["held_back"] == held_back
        ]
        everyday = [bool(text) for lesson, text in answers if not lesson]
        touching = [(lesson, text) for lesson, text in answers if lesson]
        right = sum(any(each["id"][:8] in text for each in labels if each["lesson"] == name) for name, text in touching)
        yield Figure(f"{len(everyday)} everyday prompts {half}: given text", sum(everyday), "", at_most=3)
        name = f"{len(touching)} prompts on a lesson, {half}"
        yield Figure(f"{name}: given text", sum(bool(text) for _, text in touching), "")
        yield Figure(f"{name}: given that lesson", right, "")


def timing(stack: Running, space: str = "default") -> Iterator[Figure]:
    """On whatever the space holds. Each prompt is new to the API, and takes turns with a bare Python."""
    _warm(stack, space)
    bare_python, hook, bare = [sys.executable, "-c", "import http.client"], [], []
    texts: list[str] = []
    for prompt in (each["prompt"] for each in _PROMPTS if each["held_back"] and not each["lesson"]):
        hook.append(milliseconds(lambda prompt=prompt: texts.append(added(stack, f"{prompt} ...", space))))
        bare.append(milliseconds(lambda: subprocess.run(bare_python, env=stack.env, check=True)))
    own, floor = statistics.median(hook), statistics.median(bare)
    yield Figure("hook on a prompt, median", own, "ms", floor=f"{floor:.0f} ms for a Python that imports http.client")
    yield Figure("hook on a prompt, against that Python", own / floor, "times", at_most=3)
    yield Figure(f"{len(texts)} everyday prompts, while timed: given text", sum(map(bool, texts)), "", at_most=3)
