"""Why the store could not do what was asked."""


class Unavailable(Exception):
    """Redis cannot serve now. A write that met this may still have landed."""


class BacklogFull(Exception):
    """The workers are too far behind to take this frame."""


class NotFound(Exception):
    """The thing named does not exist."""


class Conflict(Exception):
    """The request is well formed, but the stored state does not allow it."""
