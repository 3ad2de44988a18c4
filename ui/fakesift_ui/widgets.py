"""Small parts of pages. Most of Streamlit reads its text as Markdown, so users' words go only through these."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any, TypeVar

import streamlit as st

from fakesift.domain.classes import Decision
from fakesift.domain.service import Role
from fakesift_services.client import ApiError, Client
from fakesift_services.schemas import Key, Page
from fakesift_ui import words
from fakesift_ui.visits import Visit

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Seat:
    visit: Visit
    me: Key
    max_upload_mb: int

    @property
    def api(self) -> Client:
        return self.visit.client

    def may(self, role: Role) -> bool:
        return self.me.role.includes(role)


@cache
def static(name: str) -> str:
    return files("fakesift_ui").joinpath("static", name).read_text("utf-8")


def notice(text: str, tone: str = "plain") -> None:
    """`tone` is a decision, or plain."""
    st.html(f'<p class="notice {tone}" role="status">{escape(text)}</p>')


def name(text: str) -> None:
    st.html(f'<p class="name">{escape(text)}</p>')


def bullets(lines: Iterable[str]) -> None:
    st.html(f'<ul class="lines">{"".join(f"<li>{escape(line)}</li>" for line in lines)}</ul>')


def facts(rows: Mapping[str, object]) -> None:
    if not any(one is not None for one in rows.values()):
        return
    pairs = (f"<dt>{escape(title)}</dt><dd>{escape(str(one))}</dd>" for title, one in rows.items() if one is not None)
    st.html(f'<dl class="facts">{"".join(pairs)}</dl>')


def table(rows: Sequence[Mapping[str, object]]) -> None:
    """A cell that is a (text, address) pair is a link within the console, and a decision is shown in its colour."""

    def cell(value: object) -> str:
        if isinstance(value, tuple):
            return f'<a href="{escape(value[1])}">{escape(value[0])}</a>'
        if isinstance(value, Decision):
            return f'<span class="notice {value}">{words.DECISIONS[value][0]}</span>'
        return "" if value is None else escape(str(value))

    head = "".join(f"<th>{escape(title)}</th>" for title in rows[0])
    body = "".join(f"<tr>{''.join(f'<td>{cell(one)}</td>' for one in row.values())}</tr>" for row in rows)
    st.html(f'<table class="rows"><tr>{head}</tr>{body}</table>')


def item_address(item_id: str) -> str:
    return f"/items?item={item_id}"


def download(text: str, address: str) -> None:
    st.html(f'<a class="button" download href="{escape(address)}">{escape(text)}</a>', width="content")


def when(moment: datetime | None) -> str | None:
    """In the browser's time zone."""
    zone = timezone(-timedelta(minutes=st.context.timezone_offset or 0))
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}" if moment else None


def age(moment: datetime) -> str:
    minutes = int((datetime.now(UTC) - moment).total_seconds() // 60)
    return (
        f"{minutes} min" if minutes < 120 else f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // 1440} days"
    )


def refusal(error: ApiError) -> None:
    if error.status is None or error.status >= 500:
        notice("The service is not answering, so this page cannot be shown. Nothing that was saved is lost.", "error")
        st.button("Try again", icon=":material/refresh:")
    else:
        notice(str(error), "error")


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        refusal(error)


def action(call: Callable[[], object], done: str | None = None) -> Callable[[], None]:
    """A button's callback. How it went is shown at the top of the page that follows."""

    def run() -> None:
        try:
            call()
        except ApiError as error:
            cause = "The service is not answering." if error.status is None else str(error)
            st.session_state["message"] = f"That was not saved. {cause}", "error"
        else:
            st.session_state["message"] = done and (done, "clear")

    return run


def show_messages() -> None:
    # Always there, so that what follows keeps its place and is not drawn afresh.
    with st.container(key="messages"):
        if message := st.session_state.pop("message", None):
            notice(*message)


def confirmed(
    title: str, warning: str, call: Callable[[], object], done: str, key: str, option: str | None = None, **style: Any
) -> None:
    """For what a slip of the hand should not do. An `option` is a tick box, whose state is kept under its own words."""

    def close_and_call() -> None:
        st.session_state[f"opened {key}"] = st.session_state.get(f"opened {key}", 0) + 1
        action(call, done)()

    with st.popover(title, key=f"{key} {st.session_state.get(f'opened {key}', 0)}", **style):
        st.text(warning)
        if option:
            st.checkbox(option, key=option)
        st.button(f"Yes, {title[0].lower()}{title[1:]}", f"confirm {key}", type="primary", on_click=close_and_call)


@contextmanager
def paged(key: str, query: object, fetch: Callable[[str | None], Page[Entry]]) -> Iterator[list[Entry]]:
    """Yields the entries, and puts the buttons under them. A new `query` starts at the first page."""
    if st.session_state.get(key, (None,))[0] != (query,):
        st.session_state[key] = (query,), [None]
    trail = st.session_state[key][1]
    yield (page := fetch(trail[-1])).items
    if page.next or len(trail) > 1:
        with st.container(horizontal=True):
            st.button("Newer", f"{key} newer", on_click=trail.pop, disabled=len(trail) == 1)
            st.button("Older", f"{key} older", on_click=trail.append, args=[page.next], disabled=not page.next)
