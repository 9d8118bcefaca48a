"""Listening sockets, this machine's addresses, and a certificate for them."""

import socket
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address, ip_address
from pathlib import Path

import ifaddr

from booth.errors import BoothError
from booth.server.access import write_secret

BACKLOG = 4096  # a whole audience may reconnect at once
OPEN_FILES = 65_536
CERTIFICATE_DAYS = 365


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=BACKLOG
        )
    except OSError as error:
        raise BoothError(f"Can't listen on {host}:{port}: {error.strerror}") from error
    # Connections inherit this. asyncio only sets it on sockets of its own, and without it an event can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def raise_file_limit() -> int:
    """Each listener takes a file, and the usual soft limit is 1,024. Gives the limit that now holds."""
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return sys.maxsize
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def local_addresses() -> list[str]:
    """The likeliest to reach phones come first. 172.16/12 is mostly containers'."""
    found = [IPv4Address(each.ip) for adapter in ifaddr.get_adapters() for each in adapter.ips if each.is_IPv4]
    usable = [str(address) for address in found if not (address.is_loopback or address.is_link_local)]
    return sorted(usable, key=lambda address: (not address.startswith("192.168."), address.startswith("172.")))


def local_certificate(folder: Path) -> Path:
    """A self-signed certificate with its key. It is kept while it fits, so that a browser asks about it only once."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.x509.oid import ExtendedKeyUsageOID

    path = folder / "local-certificate.pem"
    now = datetime.now(UTC)
    own = socket.gethostname().encode("idna").decode()
    names: list[x509.GeneralName] = [x509.DNSName(name) for name in ("localhost", own, f"{own}.local")]
    names += [x509.IPAddress(ip_address(address)) for address in ("127.0.0.1", "::1", *local_addresses())]
    if path.exists():
        kept = x509.load_pem_x509_certificate(path.read_bytes())
        covered = kept.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        if set(names) <= set(covered) and kept.not_valid_after_utc > now + timedelta(7):
            return path
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Booth")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(1))
        .not_valid_after(now + timedelta(CERTIFICATE_DAYS))
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_secret(path, certificate.public_bytes(pem) + secret)
    return path
