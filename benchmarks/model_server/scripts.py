"""How a test tells the stand-in to misbehave."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, PositiveInt

Mode = Literal[
    "ok",  # the usual reply
    "status",  # `status`, with `retry_after` and `message` if given
    "billing",  # out of credit, as each API reports it
    "hang",  # no response, until the client gives up
    "disconnect",  # the connection drops after the request was read
    "html",  # a 200 that is not the API's format, as from a proxy
    "no_usage",  # the usual reply, without token counts
    "garbage",  # prose with no JSON in it
    "empty",  # no text, or no vectors
    "cut_off",  # stops in the middle of the last item
    "fenced",  # in a code fence, with prose around it
    "thinking",  # after thinking tags
    "pondering",  # after 1,000 tokens of hidden thinking, which count against the output limit
    "refusal",  # the usual text, marked as refused
    "short_context",  # the usual reply, to a prompt that was cut to 2,048 tokens
    "literal",  # `reply`: a string as it is, anything else as JSON
]


class Script(BaseModel):
    model_config = ConfigDict(extra="forbid")

    mode: Mode
    times: PositiveInt | None = 1
    """How many requests it answers. None means all, until it is cleared."""
    task: str | None = None
    """Only for this task; embedding requests have the task `embeddings`. None means every request."""
    status: int = 500
    retry_after: str | float | None = None
    message: str = "Scripted failure."
    reply: Any = None


class Scripts:
    def __init__(self) -> None:
        self._counted: list[Script] = []
        self._standing: dict[str | None, Script] = {}

    def add(self, script: Script) -> None:
        if script.times is None:
            self._standing[script.task] = script
        else:
            self._counted.append(script)

    def take(self, task: str) -> Script:
        """Counted scripts go first, oldest first; then the task's standing mode; then the general one."""
        for position, script in enumerate(self._counted):
            if script.task in (None, task):
                script.times = (script.times or 1) - 1
                if script.times == 0:
                    del self._counted[position]
                return script
        return self._standing.get(task) or self._standing.get(None) or Script(mode="ok")
