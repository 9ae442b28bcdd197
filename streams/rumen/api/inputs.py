"""What a route can ask for, of all that the application keeps open."""

from typing import Annotated, Any

from fastapi import Depends, Request

from rumen.api.following import Following
from rumen.api.services import Services
from rumen.api.status import Watch


def _state(name: str) -> Any:
    async def look_up(request: Request) -> Any:
        return request.scope["state"][name]

    return Depends(look_up)


Rumen = Annotated[Services, _state("services")]
Follower = Annotated[Following, _state("following")]
Watcher = Annotated[Watch, _state("watch")]
