"""What the clients of feeds and of dump servers share."""

import os
from importlib.metadata import version

from sidecard.errors import BadInput
from sidecard.version import VERSION

CONTACT_VARIABLE = "SIDECARD_CONTACT"


def build_user_agent() -> str:
    """Return the User-Agent in the form that Wikimedia requires: `name/version (contact) library/version`."""
    contact = os.environ.get(CONTACT_VARIABLE, "").strip() or "no contact configured"
    if not (contact.isascii() and contact.isprintable()):
        raise BadInput(f"{CONTACT_VARIABLE} must be an email address or a URL in printable ASCII.")
    return f"Sidecard/{VERSION} ({contact}) urllib3/{version('urllib3')}"


def is_loopback_host(host: str | None) -> bool:
    """Return whether `host`, with or without the brackets of an IPv6 address, is this machine."""
    return host in ("localhost", "127.0.0.1", "::1", "[::1]")
