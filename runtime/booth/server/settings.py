"""What `booth serve` is told, and the limits that it keeps to."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

MAX_MESSAGE_BYTES = 16 << 20
MAX_JSON_BYTES = 4 << 20
MAX_UPLOAD_SECONDS = 12 * 3600
MAX_UPLOADS = 16  # at once
START_SECONDS = 30.0
STALL_SECONDS = 30.0


def default_data_folder() -> Path:
    """Not the cache folder, which a cleaner may empty."""
    return Path(os.environ.get("BOOTH_HOME") or user_data_path("booth")).expanduser()


@dataclass(frozen=True)
class Settings:
    """The options of `booth serve`."""

    host: str = "127.0.0.1"
    port: int = 8000
    public_url: str | None = None
    allow_origin: list[str] = field(default_factory=list)
    allow_host: list[str] = field(default_factory=list)
    key: str | None = field(default=None, repr=False)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_local: bool = False
    plain_port: int | None = None
    data_dir: Path = field(default_factory=default_data_folder)
    redis: str | None = field(default=None, repr=False)
    default_source: str | None = None
    ignore_load: bool = False
    max_rooms: int = 1000
    max_connections: int = 10_000
    max_upload_mb: int = 2048
    idle_seconds: float = 600

    @property
    def stall_seconds(self) -> float:
        """For a request's head to come whole, and for each further piece of its body or its response."""
        return min(STALL_SECONDS, self.idle_seconds)
