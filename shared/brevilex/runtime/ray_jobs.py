"""Run jobs on a Ray cluster through its Jobs API, which needs no Ray on this side."""

import contextlib
import os
import shlex
import threading
import time
from typing import Any
from urllib.parse import urlsplit

import urllib3

from brevilex.core.errors import InputError, ServerError
from brevilex.runtime.status import VERSION, VersionError, obstacle_of

_EXIT_SECONDS = 10
_REFUSAL_SECONDS = 60


class RayAwayError(ServerError):
    """Ray does not answer just now."""


class RayJobs:
    """A `Runner`. Ray's records get only the version, the store's location and the job's name."""

    def __init__(self, address: str, location: str) -> None:
        url = urlsplit(address)
        if url.scheme not in ("http", "https") or not url.netloc or "@" in url.netloc:
            raise InputError("--ray takes the address of Ray's Jobs API, such as http://127.0.0.1:8265.")
        self._address, self._location = address.rstrip("/"), location
        self._refusals: dict[str, float] = {}  # when each attempt was seen to have met another version
        token = os.environ.get("RAY_AUTH_TOKEN", "").strip()
        self._http = urllib3.PoolManager(
            headers={"Authorization": f"Bearer {token}"} if token else {},
            maxsize=8,
            retries=False,
            timeout=urllib3.Timeout(connect=5, read=60),
        )

    def check_ready(self) -> None:
        if any(time.monotonic() < seen + _REFUSAL_SECONDS for seen in self._refusals.values()):
            raise VersionError
        if self._request("GET", "version") is None:
            raise ServerError(f"{self._address} is not Ray's Jobs API.")

    def start(self, name: str, attempt: int) -> None:
        words = ["python", "-m", "brevilex.runtime.ray_driver", VERSION, self._location, name]
        job = {"entrypoint": shlex.join(words), "submission_id": _id(name, attempt)}
        try:
            self._request("POST", "jobs/", job)
        except RayAwayError:
            if not self._job(name, attempt):  # a repeated id is an error too
                raise

    def is_running(self, name: str, attempt: int) -> bool:
        return self._job(name, attempt).get("status") in ("PENDING", "RUNNING")

    def failure(self, name: str, attempt: int) -> Exception | None:
        """The driver records the job's own failures. If the driver just dies, the job is tried again."""
        obstacle = obstacle_of(self._job(name, attempt).get("driver_exit_code") or 0)
        if isinstance(obstacle, VersionError):
            self._refusals.setdefault(_id(name, attempt), time.monotonic())
        return obstacle

    def stop(self, name: str, attempt: int) -> None:
        """After a pause, so that a job that is just ending goes down in Ray's records as a success."""
        timer = threading.Timer(_EXIT_SECONDS, self.stop_now, [name, attempt])
        timer.daemon = True
        timer.start()

    def stop_now(self, name: str, attempt: int) -> None:
        with contextlib.suppress(ServerError):
            self._request("POST", f"jobs/{_id(name, attempt)}/stop")

    def close(self) -> list[tuple[str, int]]:
        return []  # the jobs go on

    def _job(self, name: str, attempt: int) -> dict[str, Any]:
        """Empty if Ray does not know the job, as after its head restarts."""
        return self._request("GET", f"jobs/{_id(name, attempt)}") or {}

    def _request(self, verb: str, path: str, body: Any = None) -> Any:
        try:
            response = self._http.request(verb, f"{self._address}/api/{path}", json=body, redirect=False)
            if response.status in (200, 404):
                return response.json() if response.status == 200 else None
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise RayAwayError(f"Ray at {self._address} does not answer ({type(error).__name__}).") from None
        if response.status in (401, 403):
            raise ServerError(f"Ray at {self._address} wants another token. Set RAY_AUTH_TOKEN.")
        raise RayAwayError(f"Ray at {self._address} answered with HTTP status {response.status}.")


def _id(name: str, attempt: int) -> str:
    return f"brevilex-{name.replace('/', '-')}-{attempt}"
