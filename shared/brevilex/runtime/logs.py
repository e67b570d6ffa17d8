"""Logs on standard error, with no secret in them."""

import json
import logging
import os
from datetime import UTC, datetime

log = logging.getLogger("brevilex")

_SECRETS = ("BREVILEX_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "RAY_AUTH_TOKEN")
_FIELDS = ("operation", "command", "attempt", "outcome", "error")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": _redacted(record.getMessage()),
            **{name: value for name in _FIELDS if (value := getattr(record, name, None))},
        }
        if record.exc_info:
            entry["traceback"] = _redacted(self.formatException(record.exc_info))
        return json.dumps(entry)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _redacted(super().format(record))


def _redacted(text: str) -> str:
    for name in _SECRETS:
        if secret := os.environ.get(name, "").strip():
            text = text.replace(secret, f"[{name}]")
    return text


def log_as_json() -> None:
    _log_with(_JsonLines())


def log_as_text() -> None:
    _log_with(_Text())


def _log_with(formatter: logging.Formatter) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
