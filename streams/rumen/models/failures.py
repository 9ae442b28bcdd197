"""How a model call fails, by what the caller should do next. No message holds a prompt, a reply or a key."""

from rumen.errors import RumenError


class ModelError(RumenError):
    """A model call gave no result."""


class ModelUnavailableError(ModelError):
    """The same request may work later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Seconds that the provider asked us to wait, if it said."""


class ModelTimeoutError(ModelUnavailableError):
    """No answer came in time, which may be this request's fault or the provider's."""


class ModelRefusedError(ModelError):
    """No request will work until a person fixes the key, the account or the model's name. Pause all work."""


class BadReplyError(ModelError):
    """This request was rejected, or its reply held nothing usable. Other requests may work."""


class DeclinedError(BadReplyError):
    """The model or its provider's filter refused this text, and would again."""
