"""Serving Streamlit with settings under which it contacts nothing outside."""

import gc
import socket
from functools import partial

import streamlit as st
import uvicorn
from starlette.routing import Route
from streamlit.web.bootstrap import load_config_options

from fakesift_ui.app import run_page
from fakesift_ui.door import Door
from fakesift_ui.relay import PREFIX, Relay
from fakesift_ui.visits import Site

_OPTIONS = {
    "browser.gatherUsageStats": False,
    "server.headless": True,
    "server.fileWatcherType": "none",
    "client.toolbarMode": "minimal",
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.disableDataExport": True,  # A table's own CSV would let a file's name be a formula.
    "global.developmentMode": False,
    "logger.level": "error",
    "theme.base": "light",
    "theme.primaryColor": "#1f5fa8",
    "theme.baseFontSize": 15,
    "theme.headingFontSizes": ["1.8rem", "1.3rem", "1.1rem"],
    "theme.metricValueFontSize": "1.7rem",
}


def serve(site: Site, listener: socket.socket) -> None:
    def main() -> None:
        run_page(site)

    load_config_options(_OPTIONS | {"server.maxUploadSize": site.max_upload_mb})
    app = st.App(main, routes=[Route(f"{PREFIX}/{{path:path}}", Relay(site).answer)])
    options = partial(uvicorn.Config, log_config=None, access_log=False, server_header=False)
    gc.freeze()  # Streamlit collects after every run, and searching the imports would cost more than the run.
    uvicorn.Server(options(Door(app, site), timeout_graceful_shutdown=1)).run([listener])
