"""One JSON object a line, on standard error. Callers log ids and numbers, never media, names or keys."""

import json
import logging
import traceback
from datetime import UTC, datetime

_log = logging.getLogger("fakesift.service")


def log(event: str, level: int = logging.INFO, error: BaseException | None = None, **fields: object) -> None:
    _log.log(level, event, exc_info=error, extra={"fields": fields})


def log_as_json() -> None:
    (handler := logging.StreamHandler()).setFormatter(_Formatter())
    # The libraries' own lines quote addresses and queries, so only their warnings pass.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("ray.serve").disabled = True  # It sets its own level and handler whenever it is used.
    _log.setLevel(logging.INFO)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "event": record.getMessage()}
        line |= getattr(record, "fields", {"logger": record.name})
        if record.exc_info and (error := record.exc_info[1]):
            # Without its message, which may quote a user's text.
            line |= {"error": type(error).__name__, "traceback": "".join(traceback.format_tb(error.__traceback__))}
        return json.dumps(line, default=str)
