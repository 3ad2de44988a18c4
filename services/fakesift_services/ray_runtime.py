"""Starting or joining Ray so that it contacts no outside address and takes work from no stranger."""

import logging
import os
import secrets
import site
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from fakesift.domain.errors import ClusterError
from fakesift.domain.files import replacing
from fakesift.domain.home import home, state_folder

LOCAL = "local"
_CREDENTIAL_FILES = {"AWS_CONFIG_FILE": "~/.aws/config", "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials"}


@contextmanager
def ray_session(address: str, cpus: int) -> Iterator[None]:
    """Join the cluster at `address` or, for LOCAL, run a private one with `cpus` on loopback.

    Ray reads its settings once, on import: import it only inside this block, and use one session in a process.
    """
    if "ray" in sys.modules:
        raise ClusterError("Ray was imported before fakesift could set its privacy options.")
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_UV_RUN_RUNTIME_ENV="0")
    own_home = os.path.expanduser("~")
    with ExitStack() as stack:
        options: dict[str, Any] = {}
        if address != LOCAL:
            os.environ.setdefault("RAY_AUTH_MODE", "token")  # The cluster's owner decides this one.
            require_listener(address)
        else:
            stack.enter_context(patch.dict(os.environ, _private_cluster_settings()))
            # Ray's sockets go here, and their paths may have only about 100 bytes: too few for FAKESIFT_HOME.
            scratch = TemporaryDirectory(
                prefix="fakesift-", dir=os.environ.get("RAY_TMPDIR", "/tmp"), ignore_cleanup_errors=True
            )
            options = {"_temp_dir": stack.enter_context(scratch), "num_cpus": cpus, "include_dashboard": False}

        import ray

        # Standard output belongs to the reports. Ray would print its workers' logs there, and the news of a lost node.
        stack.enter_context(patch("ray._private.worker.print_to_stdstream", _log_cluster_news))
        stack.callback(ray.shutdown)
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **options)
        except Exception as error:  # Ray raises built-in errors as well as its own.
            raise ClusterError(f"Cannot use Ray at {address}: {error}") from error
        os.environ["HOME"] = own_home  # Only Ray's processes need the private one, and they have started.
        yield


def require_listener(address: str) -> None:
    """Ray would try a dead address for many minutes."""
    try:
        place = urlsplit(f"//{address}")
        if not place.hostname or not place.port:
            raise ValueError("expected HOST:PORT")
        socket.create_connection((place.hostname, place.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise ClusterError(f"Cannot use Ray at {address}: {error}") from error


def _log_cluster_news(news: dict[str, Any], ignore_prefix: bool) -> None:
    logging.getLogger(__name__).warning("Ray: %s", " ".join(news["lines"]))


def _private_cluster_settings() -> dict[str, str]:
    from huggingface_hub import constants as hub

    ray_home = state_folder("ray")
    # Unless it finds this file, Ray asks the clouds' metadata addresses where it runs, even with statistics off.
    with replacing(ray_home / "ray_bootstrap_config.yaml") as config:
        config.write_text("{}\n")
    return {
        "HOME": str(ray_home),
        # What lives under the real home must still be found.
        "HF_HOME": hub.HF_HOME,
        "FAKESIFT_HOME": str(home()),
        "PYTHONUSERBASE": site.getuserbase(),
        **{name: os.environ.get(name, os.path.expanduser(path)) for name, path in _CREDENTIAL_FILES.items()},
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Loopback only, on Linux too.
        "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",  # Ten rounds a second would take from video, which yields to them.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
