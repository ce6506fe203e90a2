"""Who may reach the server."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_address

from starlette.datastructures import Headers


@dataclass(frozen=True)
class Guard:
    """A web page can make a browser call a loopback port, but cannot forge `Origin` or `Host`."""

    loopback: bool = True
    key: str | None = None
    origins: Sequence[str] = ()

    def refusal(self, headers: Headers, path: str) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if self.loopback and not is_loopback(name):
            return 403, "The Host header must be localhost or a loopback address. For others, see --host."
        if any(origin not in self.origins for origin in headers.getlist("origin")):
            return 403, "A web page may not call this server, unless --allow-origin names its origin."
        scheme, _, given = headers.get("authorization", "").partition(" ")
        fits = scheme.lower() == "bearer" and hmac.compare_digest(
            given.strip().encode("latin-1"), (self.key or "").encode()
        )
        if self.key and not fits and path != "/health":
            return 401, "Give the server's API key, in the header Authorization: Bearer KEY."
        return None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
