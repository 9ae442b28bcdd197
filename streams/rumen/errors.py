"""Errors that people read. Each message names the cause and the fix."""


class RumenError(Exception):
    """Something failed or is unhealthy."""

    exit_code = 1


class BadInputError(RumenError):
    """A setting, an argument or a file is wrong."""

    exit_code = 2


class ConflictError(BadInputError):
    """The request is well formed, but what the store holds rules it out."""


class NotFoundError(BadInputError):
    """Nothing in the caller's space has that id."""


class NotRunningError(RumenError):
    """A service that Rumen needs does not answer. Trying again later may work."""


class LoginRefusedError(NotRunningError):
    """A service answers, but refuses Rumen's login. That lasts until a person fixes it."""

    def __init__(self, cause: str, setting: str) -> None:
        super().__init__(f"{cause}. Correct {setting}.")
        self.cause = cause


class UnfitMappingError(NotRunningError):
    """The mapping can read no row of its table. Work waits, as it does for a service."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The mapping no longer fits its table ({cause}). Work is on hold, and what came from the table is hidden "
            "but kept. Undo the change, or run `rumen doctor --print-mapping > mine.toml`, edit that file, and run "
            "`rumen attach --source mine.toml`."
        )


class OverBudgetError(RumenError):
    """The ledger refused to reserve a cost. The message names the cap."""


class RefusedTokenError(RumenError):
    """The token is missing or not valid."""
