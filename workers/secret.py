"""New tokens' secrets."""

import secrets


def new_secret() -> str:
    """256 random bits, so a plain digest is enough to store it. The prefix helps scanners."""
    return "bw_" + secrets.token_urlsafe(32)
