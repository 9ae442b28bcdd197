"""Model-written samples of what shells, tools and agents emit by the hundred."""

_TEMPLATES = (
    "$ git checkout -b fix/{name}-{n}",
    "dev@laptop:~/{name}$ ls -la",
    "git add src/{name}.py && git commit -m 'wip {n}'",
    "docker compose logs -f {name}",
    "cd services/{name}",
    "kubectl get pods -n {name}",
    "npm WARN deprecated {name}@1.{n}.0: This module is no longer supported",
    "added {n} packages, and audited {n}2 packages in 4s",
    "Collecting {name}==2.{n}.0",
    "Requirement already satisfied: {name} in ./venv/lib/python3.12/site-packages (1.{n})",
    "Successfully installed {name}-0.{n}.1",
    "Downloading {name}-1.{n}.0-py3-none-any.whl (64 kB)",
    "On branch {name}\nYour branch is up to date with 'origin/{name}'.\n\nnothing to commit",
    "[main {hex}] Tidy {name}\n 2 files changed, {n} insertions(+), 3 deletions(-)",
    "remote: Counting objects: 100% ({n}/{n}), done.",
    "Switched to branch '{name}'",
    "Step 4/{n} : COPY {name} /app",
    "{hex}4c2e1: Pull complete",
    "   Compiling {name} v0.{n}.2",
    "=========== {n} passed, 1 skipped in 3.21s ===========",
    "PASS src/{name}.test.ts",
    "tests/test_{name}.py::test_round_trip PASSED [ {n}%]",
    "ok  \texample.com/shop/{name}\t0.{n}s",
    "{n}%|████████▌     | {n}/100 [00:12<00:09, 4.71it/s]",
    "\x1b[32m✓\x1b[0m {name} built in {n}ms",
    "2025-03-04T10:{n}:07.123Z INFO [{name}] request completed status=200",
    "[ERROR] Failed to execute goal on project {name}",
    '10.0.0.{n} - - [04/Mar/2025:10:15:32 +0000] "GET /{name} HTTP/1.1" 200 512',
    'Traceback (most recent call last):\n  File "{name}.py", line {n}, in f\n    rows[key]\nKeyError: 7',
    "TypeError: {name} is not a function\n    at main (/app/{name}.js:{n}:9)\n    at node:internal/main:1:1",
    "bash: {name}: command not found",
    "src/{name}/index.ts",
    "/srv/{name}/config.yml\n/srv/{name}/main.py\nREADME.md",
    "https://example.com/{name}/pull/{n}",
    "{hex}1-7c1e-4b7a-9d3f-2e8b6a4c0d{n}",
    "Let me check the {name} module.",
    "Now I'll run the {name} tests again.",
    "Done, all {n} tests pass.",
    "Perfect! The file src/{name}.py has been updated successfully.",
    "Would you like me to look at {name} next?",
    "Reading src/{name}.py...",
    "Bash(npm run build --workspace {name})",
)
_ONE_OFFS = (
    "OK thanks",
    "Sounds good, go ahead.",
    "You're absolutely right!",
    "yes",
    "...",
    "Still failing.",
)
_NAMES = ("billing", "gateway", "ledger", "mailer", "uploads")


def chatter() -> list[str]:
    """Over 200 distinct texts, none of which holds a lesson."""
    filled = [
        template.format(name=name, n=11 + 7 * round_ + index % 7, hex=f"{0x3FA91C2 + 7919 * round_ + index:07x}")
        for round_, name in enumerate(_NAMES)
        for index, template in enumerate(_TEMPLATES)
    ]
    return [*filled, *_ONE_OFFS]
