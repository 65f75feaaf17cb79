"""Errors that the command line shows as one line."""


class SetupError(Exception):
    """The service cannot start. The message says what to do."""


class ClientError(Exception):
    """The service refused a request, or could not be reached (`status` is then None)."""

    def __init__(self, message: str, status: int | None = None, field: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.field = field
