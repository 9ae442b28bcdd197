"""How to call each route, tool and command, or that it is the operator's.

A placeholder takes its value from the caller's space, from another, or from none. `own...` is always the caller's, so
that no call writes another space's marker itself.
"""

# They need no token, and hold no data.
PUBLIC_ROUTES = {"GET /", "GET /page/{name:path}", "GET /healthz", "GET /readyz"}
SCHEMA_ROUTES = {"GET /openapi.json", "HEAD /openapi.json"}
OPERATORS_ROUTES = {
    *(f"GET /{path}" for path in ("metrics", "status", "lag", "lag/history", "spend", "spaces", "failed", "replay")),
    "GET /replay/versions",
    "GET /spaces/names",
    "POST /replay",
    "POST /failed/retry",
}
OPERATORS_COMMANDS = {
    *("demo", "up", "down", "env", "status", "lag", "spend", "replay", "failed", "doctor", "attach", "detach"),
    *("worker", "migrate", "wait", "serve", "spaces", "token create", "token list", "token revoke"),
    *("webhook add", "webhook list", "webhook remove", "backup", "restore"),
    "mcp",  # Called through its tools.
    "hook",  # It only calls routes.
}

IDS = (
    "memory",
    "spare",
    "erasable",
    "outdated",
    "insight",
    "question",
    "doctrine",
    "draft",
    "episode",
    "turn",
    "fact",
    "note",
)
_EVERY_ID = [f"{{{kind}}}" for kind in IDS]
_READABLE = ("{memory}", "{insight}", "{question}", "{doctrine}", "{note}")
_QUERIES = ("{word}", "{word} webhook delivered twice", "{word} padlock key", "we use {word} for the cache")
_NEW = "{own}: the webhook came twice, so its handler stores the event id now. Case {nonce}."
_ANSWER = "{own}: applications pin every dependency version."
_RULE = "{own}: make every handler idempotent."
_ACCEPTED = {"Accept": "application/json, text/event-stream"}
_SAID = [{"speaker": "Bo", "text": "We use {own} and Kafka. Case {nonce}."}]

ROUTES = {
    "GET /whoami": [{}],
    "GET /memory/search": [
        *({"params": {"q": q, "limit": 100}} for q in _QUERIES),
        {"params": {"q": "webhook", "project": "{project}"}},
        {"params": {"q": "Redis {word}", "as_of": "2024-02-15"}},
    ],
    "POST /memory/citations": [{"json": {"ids": _EVERY_ID}}],
    "GET /memory/sources": [{"params": {"id": _EVERY_ID}}],
    "GET /memory/items": [{"params": {"limit": 100}}, {"params": {"project": "{project}"}}],
    "GET /memory/projects": [{}],
    "GET /memory/items/{id}": [{"id": each} for each in _READABLE],
    "GET /memory/entity": [{"params": {"name": name}} for name in ("{word}", "Alice", "We", "Postgres")],
    "GET /memory/episodes/{id}": [{"id": "{episode}"}],
    "GET /insights": [{}, {"params": {"project": "{project}"}}, {"params": {"id": _EVERY_ID}}],
    "GET /insights/stream": [{}],
    "GET /insights/projects": [{}],
    "GET /insights/counts": [{}, {"params": {"project": "{project}"}}],
    "GET /context": [{"params": {"project": "{project}"}}],
    "POST /context": [
        {"params": {"project": "shop"}, "json": {"prompt": "{word}: the payment webhook was delivered twice"}}
    ],
    "GET /context/excluded": [{"params": {"project": "{project}"}}],
    "GET /brief": [{}, {"params": {"project": "{project}"}}],
    "GET /questions": [{"params": {"all": True}}],
    "GET /doctrine": [{"params": {"all": True}}],
    "GET /doctrine/{id}": [{"id": "{doctrine}"}],
    "GET /why/{id}": [{"id": f"{{{kind}}}"} for kind in ("memory", "insight", "episode")],
    "POST /mcp": [
        {"json": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}, "headers": _ACCEPTED}
        for call in (
            {"name": "memories", "arguments": {"limit": 100}},
            {"name": "search", "arguments": {"query": _QUERIES[1]}},
            {"name": "get", "arguments": {"id": "{memory}"}},
        )
    ],
    "POST /memory/remember": [{"json": {"text": _NEW}}, {"json": {"text": _RULE, "supersedes": "{outdated}"}}],
    "POST /memory/ingest": [{"json": {"messages": _SAID, "id": "{note}"}}],
    "PUT /insights/{id}/mark": [{"id": "{insight}", "json": {"mark": "seen"}}],
    "POST /questions/{id}/answer": [{"id": "{question}", "json": {"text": _ANSWER}}],
    "POST /doctrine/{id}/ratify": [{"id": "{doctrine}", "json": {"text": _RULE + " Always."}}],
    "POST /doctrine/{id}/reject": [{"id": "{draft}", "json": {"reason": "{own}"}}],
    "DELETE /memory/items/{id}": [{"id": "{spare}"}],
    "DELETE /memory/episodes/{id}": [{"id": "{episode}"}],
}

TOOLS = {
    "search": [*({"query": q, "limit": 100} for q in _QUERIES), {"query": "webhook", "project": "{project}"}],
    "cite": [{"ids": _EVERY_ID}],
    "insights": [{}, {"project": "{project}"}],
    "get": [{"id": each} for each in _READABLE],
    "memories": [{"limit": 100}, {"project": "{project}"}],
    "brief": [{}, {"project": "{project}"}],
    "questions": [{}],
    "remember": [{"text": _NEW}, {"text": _RULE, "supersedes": "{outdated}"}],
    "answer": [{"question_id": "{question}", "text": _ANSWER}],
    "dismiss": [{"insight_id": "{insight}", "undo": True}],
    "forget": [{"memory_id": "{spare}"}],
}

# What follows `<` is the command's input.
COMMANDS = {
    "search": [[_QUERIES[1], "--json"], ["webhook", "--project", "{project}"]],
    "export": [[], ["--project", "{project}"]],
    "insights": [["--json"], ["--project", "{project}"], ["--category", "{category}"]],
    "related": [["{memory}"]],
    "why": [["{memory}"], ["{insight}"]],
    "brief": [["--json"], ["--mark-seen"]],
    "questions": [["--all"]],
    "doctrine list": [["--all"]],
    "doctrine show": [["{doctrine}"]],
    "vault list": [[]],
    "vault remove": [["{vault}"]],
    "vault add": [["{own_vault}", "--yes"]],
    "import": [["-", "<", '{{"id": "{fact}", "content": "' + _NEW + '"}}']],
    "remember": [[_NEW], [_RULE, "--supersedes", "{outdated}"]],
    "answer": [["{question}", _ANSWER]],
    "doctrine ratify": [["{doctrine}"]],
    "doctrine reject": [["{draft}"]],
    "dismiss": [["{insight}"]],
    "forget": [["{spare}"], ["--erase", "{erasable}"]],
}
