"""What a route can ask for, of all that the application keeps open."""

from typing import Annotated, Any

from fastapi import Depends, HTTPException, Query, Request

from rumen.api.caller import Caller
from rumen.api.following import Following
from rumen.api.services import Services
from rumen.api.status import Watch
from rumen.errors import BadInputError
from rumen.spaces import DEFAULT_SPACE, Space

SPACE_HELP = f"Default: the token's own, or `{DEFAULT_SPACE}` for the operator."

QueriedSpace = Annotated[Space | None, Query(description=SPACE_HELP)]


def _state(name: str) -> Any:
    async def look_up(request: Request) -> Any:
        return request.scope["state"][name]

    return Depends(look_up)


def in_space(request: Request, *given: str | None) -> Services:
    """The services of the space that a request acts in. The server's own RUMEN_SPACE has no say."""
    own: str | None = request.state.caller.space
    named = {each for each in given if each is not None}
    if own is not None and named - {own}:
        raise HTTPException(403, "This token reaches only its own space. Leave out `space`.")
    if len(named) > 1:
        raise BadInputError("The query and the body name different spaces. Give `space` once.")
    services: Services = request.state.services
    return services.within(next(iter(named), own or DEFAULT_SPACE))


async def _in_queried_space(request: Request, space: QueriedSpace = None) -> Services:
    return in_space(request, space)


Rumen = Annotated[Services, Depends(_in_queried_space)]
WholeStore = Annotated[Services, _state("services")]
"""For the operator's routes only."""
Asker = Annotated[Caller, _state("caller")]
Follower = Annotated[Following, _state("following")]
Watcher = Annotated[Watch, _state("watch")]
