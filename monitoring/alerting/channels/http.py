"""Outgoing requests. Admins type the addresses, so they reach only what the operator allows."""

import re
import socket
import ssl
from base64 import b64encode
from contextlib import closing, suppress
from functools import cache
from http.client import responses
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx
from django.conf import settings
from django.utils.http import parse_http_date_safe
from django.utils.timezone import now

from monitoring.alerting.channels.base import Gone, Rejected, TryLater

TIMEOUT = httpx.Timeout(15, connect=5)  # Standard Webhooks asks for 15 to 30 seconds.
MAX_ADDRESSES = 3
MAX_RETRY_AFTER = 3600
# With no Retry-After, these still mean overload. PagerDuty asks for 30 seconds after a 429.
REST_SECONDS = {429: 30, 502: 5, 504: 5}
GLOBAL_UNICAST = ip_network("2000::/3")
NAT64 = ip_network("64:ff9b::/96")
# Slack's bare error codes. Any other reply may repeat the address, which is a secret.
ERROR_CODE = re.compile(rb"[a-z]+(_[a-z]+){1,5}")


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        inner = (
            IPv4Address(address.packed[-4:]) if address in NAT64 else address.ipv4_mapped or address.sixtofour
        )
        return is_public(inner) if inner else address in GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast


def is_listed(host: str, address: IPv4Address | IPv6Address) -> bool:
    for entry in settings.PRIVATE_HOSTS:
        if entry.lower() == host:
            return True
        with suppress(ValueError):  # The entry is a host name.
            if address in ip_network(entry, strict=False):
                return True
    return False


def check(url: httpx.URL, address: str) -> None:
    if is_listed(url.host, ip_address(address)):
        return
    if not is_public(ip_address(address)):
        raise Rejected(f"{url.host} is a private address. The operator can list it in ASSAY_PRIVATE_HOSTS.")
    if url.scheme != "https":
        raise Rejected("The address must start with https://, unless it is listed in ASSAY_PRIVATE_HOSTS.")


def allowed_addresses(url: httpx.URL) -> list[str]:
    try:
        found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except OSError:
        raise TryLater(f"The name {url.host} could not be looked up.") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    for address in addresses:
        check(url, address)
    return addresses[:MAX_ADDRESSES]


@cache
def tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def post(address: str, body: bytes, headers: dict[str, str] | None = None) -> None:
    """Sends JSON, and raises `Undelivered` unless the answer is a success."""
    url = httpx.URL(address)
    headers = {
        "Host": url.netloc.decode(),
        "Content-Type": "application/json",
        "Accept-Encoding": "identity",
        "User-Agent": "Assay",
        **(headers or {}),
    }
    if url.userinfo:
        headers["Authorization"] = f"Basic {b64encode(f'{url.username}:{url.password}'.encode()).decode()}"
    extensions = {"timeout": TIMEOUT.as_dict(), "sni_hostname": url.raw_host.decode()}
    # A bare transport follows no redirect, uses no proxy and logs no address.
    with httpx.HTTPTransport(verify=tls()) as transport:
        for checked in allowed_addresses(url):
            # Connecting to the checked address leaves no second look-up that could answer otherwise.
            request = httpx.Request(
                "POST", url.copy_with(host=checked), headers=headers, content=body, extensions=extensions
            )
            try:
                with closing(transport.handle_request(request)) as response:
                    return _judge(response)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                problem = f"Could not connect to {url.host}: {error}"
            except httpx.TransportError as error:
                raise TryLater(f"{url.host} did not answer properly ({type(error).__name__}).") from None
    raise TryLater(problem)


def _judge(response: httpx.Response) -> None:
    if response.is_success:
        return
    status = response.status_code
    code = ERROR_CODE.fullmatch(next(response.iter_raw(), b""))
    reason = f"It answered {status} {responses.get(status, '')}".strip() + (
        f": {code[0].decode()}." if code else "."
    )
    if status in (408, 429) or status >= 500:
        raise TryLater(
            reason, _retry_after(response.headers.get("Retry-After", "")) or REST_SECONDS.get(status, 0)
        )
    if response.is_redirect:
        raise Rejected(f"{reason} Redirects are not followed.")
    raise Gone(reason) if status == 410 else Rejected(reason)


def _retry_after(header: str) -> float:
    seconds = float(header) if header.isdecimal() else (parse_http_date_safe(header) or 0) - now().timestamp()
    return min(max(seconds, 0), MAX_RETRY_AFTER)
