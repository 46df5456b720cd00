"""Whether a host is on the public internet, as far as its spelling can tell."""

import re
from ipaddress import IPv6Address, ip_address, ip_network

_PRIVATE_NAME = re.compile(
    r"(?:\A|\.)(?:localhost|localdomain\d?|local|internal|intranet|private|corp|home|lan|svc|arpa"
    # Public names that lead to the loopback address, or to any address that they spell.
    r"|(?:nip|sslip|xip)\.io|(?:localtest|lvh|vcap|traefik)\.me|localho\.st|1u\.ms|rbndr\.us)\Z"
)
_NAME = re.compile(r"(?:[a-z0-9_-]+\.)+[a-z][a-z0-9-]*")
_UNICAST = ip_network("2000::/3")  # the rest of IPv6 includes every way to embed IPv4 but 6to4
_SPECIAL = ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32")  # the second is Azure's


def is_public(host: str) -> bool:
    """False for a private or loopback host, and for an address in an unusual spelling."""
    try:
        host = host.encode("idna").decode().lower()  # as clients do: `ⓛocalhost` is `localhost`
        if _NAME.fullmatch(host):
            return not _PRIVATE_NAME.search(host)
        address = ip_address(host.strip("[]"))
    except ValueError:
        return False
    if isinstance(address, IPv6Address) and (address not in _UNICAST or address.sixtofour):
        return False
    is_special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not is_special
