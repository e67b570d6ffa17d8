"""The options of `brevilex serve`. Secrets are not among them: they come from the environment."""

from dataclasses import dataclass
from pathlib import Path

from brevilex.core.errors import InputError

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_STORE = "brevilex-store"


@dataclass(frozen=True, kw_only=True)
class ServerOptions:
    listen: str = DEFAULT_ADDRESS
    """HOST:PORT. Port 0 takes a free one."""
    store: str = DEFAULT_STORE
    """A folder or s3://BUCKET[/PREFIX], for uploads, jobs and results. Any number of servers can share it."""
    ray: str | None = None
    """Run jobs on the Ray cluster whose Jobs API is at http://HOST:8265."""
    health_listen: str | None = None
    """HOST:PORT for health checks alone, with neither TLS nor token."""
    metrics_listen: str | None = None
    """HOST:PORT for Prometheus, with neither TLS nor token."""
    tls_cert: Path | None = None
    """The server's certificate chain, in PEM. It is read once, at the start."""
    tls_key: Path | None = None
    """Its private key."""
    jobs: int | None = None
    """How many jobs run at once: 2 by default, or on Ray 8 for all replicas together."""
    queue: int = 256
    """How many jobs of these services may be unfinished. More are refused."""
    memory: int | None = None
    """MiB for the server and its jobs; past it the largest job fails. In a container, 90% of its limit."""
    allow_insecure: bool = False
    """Listen beyond this machine without both TLS and BREVILEX_TOKEN."""

    def __post_init__(self) -> None:
        for name in ("jobs", "queue", "memory"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"--{name} must be at least 1, not {value}.")
        if self.ray and self.memory:
            raise InputError("--memory does not apply with --ray, which watches its own nodes' memory.")
