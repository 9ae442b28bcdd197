"""The parameters that routes share."""

from datetime import datetime
from typing import Annotated, cast

from fastapi import Depends, Request
from pydantic import BeforeValidator, Field

from rumen.api.services import Services
from rumen.text.dates import parse_date
from rumen.text.episodes import MAX_NAME_CHARACTERS
from rumen.text.limits import MAX_QUERY_CHARACTERS
from rumen.text.records import storable

Name = Annotated[str, Field(max_length=MAX_NAME_CHARACTERS), BeforeValidator(storable)]
Words = Annotated[str, Field(min_length=1, max_length=MAX_QUERY_CHARACTERS), BeforeValidator(storable)]
Moment = Annotated[datetime, BeforeValidator(parse_date)]


async def _services(request: Request) -> Services:
    return cast(Services, request.state.services)


Rumen = Annotated[Services, Depends(_services)]
