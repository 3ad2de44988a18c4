"""What every page shares: who is there, which pages their role has, and what becomes of a refusal."""

from collections.abc import Callable
from html import escape

import streamlit as st

from fakesift.domain.service import Role
from fakesift_services.client import ApiError
from fakesift_ui import widgets
from fakesift_ui.views import items, models, monitor, review, scan, settings
from fakesift_ui.visits import Site
from fakesift_ui.widgets import Seat

_PAGES: list[tuple[str, str, Role, Callable[[Seat], None]]] = [
    ("Scan", "upload", Role.SUBMITTER, scan.show),
    ("Review", "fact_check", Role.REVIEWER, review.show),
    ("Items", "folder_open", Role.SUBMITTER, items.show),
    ("Monitor", "monitoring", Role.REVIEWER, monitor.show),
    ("Models", "model_training", Role.REVIEWER, models.show),
    ("Settings", "settings", Role.ADMIN, settings.show),
]
_SIGN_OUT = '<form method="post" action="/sign-out"><button class="link">{}</button></form>'


def run_page(site: Site) -> None:
    st.set_page_config("fakesift", "/favicon.png", "wide", 210)
    st.html(f"<style>{widgets.static('console.css')}</style>")
    visit = site.visit(st.context.cookies)
    try:
        if not visit:
            raise ApiError("You have been signed out.", 401)
        st.session_state["me"] = visit.client.me()
    except ApiError as error:
        if error.status == 401:
            widgets.notice(str(error))
            st.html(_SIGN_OUT.format("Sign in again"))
            return
        if "me" not in st.session_state:
            widgets.refusal(error)
            return
    assert visit
    seat = Seat(visit, st.session_state["me"], site.max_upload_mb)
    pages = [
        st.Page(_framed(title, show, seat), title=title, icon=f":material/{icon}:", url_path=title.lower())
        for title, icon, role, show in _PAGES
        if seat.may(role)
    ]
    with st.sidebar:
        who = f'<p class="who"><b>{escape(seat.me.name)}</b><br>{seat.me.role}</p>'
        st.html(who + _SIGN_OUT.format("Sign out"))
        if site.demo:
            widgets.notice(
                "Demonstration. fakesift made these files and labels, so the figures mean nothing.", "review"
            )
    st.navigation(pages).run()


def _framed(title: str, show: Callable[[Seat], None], seat: Seat) -> Callable[[], None]:
    def page() -> None:
        st.title(title, anchor=False)
        widgets.show_messages()
        with widgets.refusals():
            show(seat)

    return page
