"""Models: what is live, what would replace it, and the budget."""

from functools import partial
from typing import Any

import streamlit as st

from fakesift.domain.classes import Modality
from fakesift.domain.service import PENDING, Role, Trigger
from fakesift_services.loop_schemas import NumberedQuery, Round
from fakesift_services.schemas import Model
from fakesift_ui import charts, widgets, words
from fakesift_ui.widgets import Seat, action

_ROUNDS_SHOWN, _FEATURES_SHOWN = 10, 8


def show(seat: Seat) -> None:
    rounds, models = seat.api.rounds(NumberedQuery(limit=_ROUNDS_SHOWN)).items, seat.api.models()
    live = next(one for one in models if one.live)
    running = next((one for one in rounds if one.status in PENDING), None)
    with st.container():
        if running:
            _wait_for(seat, running)
    left, right = st.columns(2, gap="medium", border=True)
    with left:
        _live(seat, live, rounds, bool(running))
    with right:
        candidate = _candidate(
            seat, [one for one in models if not one.live and one.kept and one.root == live.root], rounds
        )
    _plots(live, candidate, rounds)
    weights, budget = st.columns(2, gap="medium")
    with weights:
        st.header("What drives its verdicts", anchor=False)
        if importance := seat.api.importance(live.version):
            charts.importance(dict(list(importance.items())[:_FEATURES_SHOWN]))
        else:
            widgets.notice("The live model has not judged anything lately.")
    with budget:
        _budget(seat, live)
    if rounds:
        st.header("Latest rounds of retraining", anchor=False)
        widgets.table(list(map(_round_row, rounds)))


@st.fragment(run_every=1)
def _wait_for(seat: Seat, running: Round) -> None:
    with widgets.refusals():
        if seat.api.round(running.id).status not in PENDING:
            st.rerun()
        doing = "Applying the new budget" if running.trigger is Trigger.BUDGET else "Retraining"
        widgets.notice(f"{doing}… Scans go on with the live model meanwhile.")


def _describe(model: Model, rounds: list[Round]) -> None:
    labels = model.summary.get("labels")
    taught = f"{labels:,} of your team's labels" if labels else "Only the data that it came with"
    widgets.facts(
        {
            "Version": model.version,
            "Made": widgets.when(model.created_at),
            "Learned from": taught,
            "Trained after": model.parent,
        }
    )
    if made := next((one for one in rounds if one.candidate == model.version and one.outcome), None):
        assert made.outcome
        widgets.notice(*words.OUTCOMES[made.outcome])
        widgets.bullets(made.findings["reasons"])


def _live(seat: Seat, live: Model, rounds: list[Round], busy: bool) -> None:
    st.subheader("Live model", anchor=False)
    _describe(live, rounds)
    policy = seat.api.policy()
    automatic = (
        "is promoted by itself" if policy.auto_promote else "waits for an admin, since automatic promotion is off"
    )
    st.caption(f"{policy.new_labels:,} new labels since the last round. A candidate that passes the gate {automatic}.")
    if seat.may(Role.ADMIN):
        with st.container(horizontal=True):
            st.button("Retrain now", type="primary", on_click=action(seat.api.retrain), disabled=busy)
            warning = (
                f"Model {live.replaced} becomes live again, recent items are rescanned, and automatic promotion stops."
            )
            widgets.confirmed(
                "Roll back", warning, seat.api.roll_back, "Rolled back.", "rollback", disabled=not live.replaced
            )


def _candidate(seat: Seat, others: list[Model], rounds: list[Round]) -> Model | None:
    st.subheader("Candidates and earlier models", anchor=False)
    if rounds and rounds[0].finished_at and not rounds[0].candidate:
        widgets.notice(f"The last round made no candidate. {' '.join(rounds[0].findings['reasons'])}", "review")
    if not others:
        st.caption(
            "None yet. Retraining makes one from the reviewers' labels, and a gate tests it against the live model."
        )
        return None
    by_title = {f"{one.version}, {'was live' if one.promoted_at else 'candidate'}": one for one in others}
    chosen = by_title[st.selectbox("Model", list(by_title), label_visibility="collapsed")]
    _describe(chosen, rounds)
    if seat.may(Role.ADMIN):
        warning = "It becomes the live model whatever the gate said, and recent items are rescanned."
        widgets.confirmed("Promote", warning, partial(seat.api.promote, chosen.version), "Promoted.", "promote")
    return chosen


def _plots(live: Model, other: Model | None, rounds: list[Round]) -> None:
    shown = {"Live": live} | ({"Earlier" if other.promoted_at else "Candidate": other} if other else {})
    tests: dict[str, dict[str, Any]] = {}
    for one in rounds:  # The gate's own test of this pair, whichever of the two is live now
        roles = {one.parent: "live", one.candidate: "candidate"}
        if set(roles) == {model.version for model in shown.values()} and one.findings.get("held_out", {}).get("live"):
            tests.setdefault(
                "Your team's held-out items",
                {name: one.findings["held_out"][roles[model.version]] for name, model in shown.items()},
            )
    tests["Known real files and fakes"] = {name: model.summary["reference"] for name, model in shown.items()}
    st.header("How well they tell real from fake", anchor=False)
    with st.container(horizontal=True):
        bare: dict[str, Any] = {"required": True, "label_visibility": "collapsed"}
        results = tests[st.segmented_control("Test", list(tests), default=next(iter(tests)), **bare)]
        if not (kinds := [one for one in Modality if one in results["Live"]]):
            return
        modality = st.segmented_control(
            "Kind", kinds, default=kinds[0], format_func=words.MODALITIES.__getitem__, **bare
        )
    st.caption("The ROC curve shows the fakes caught at each rate of false alarms: higher is better.")
    curve, *grids = st.columns(1 + len(shown), gap="medium")
    with curve:
        charts.roc({name: one[modality]["roc"] for name, one in results.items()})
    for column, (name, one) in zip(grids, results.items(), strict=True):
        with column:
            charts.confusion(one[modality]["confusion"], name)


def _budget(seat: Seat, live: Model) -> None:
    st.header("False-alarm budget", anchor=False)
    now = live.summary["budget"]
    style: dict[str, Any] = {"min_value": 0.01, "max_value": 50.0, "step": 0.5}
    first, second = st.columns(2)
    flag = first.number_input("Real files that may be flagged, %", value=100.0 * now["flag"], **style) / 100
    review = second.number_input("Flagged or sent to review, %", value=100.0 * now["review"], **style) / 100
    if flag > review:
        widgets.notice("The second share includes the first, so it cannot be smaller.", "review")
        return
    forecast, capacity = seat.api.forecast(flag, review), seat.api.policy().daily_capacity
    if forecast.uploads:
        widgets.notice(
            f"At {forecast.uploads:,.0f} uploads a day, that would mean about {forecast.reviews:,.0f} reviews a day, "
            f"{forecast.flagged:,.0f} of them flagged. The team's capacity is {capacity:,}.",
            "review" if forecast.reviews > capacity else "plain",
        )
    else:
        widgets.notice(
            f"With no recent uploads to go by, expect {1000 * review:.0f} reviews for every 1,000 real files."
        )
    if seat.may(Role.ADMIN):
        same = abs(flag - now["flag"]) + abs(review - now["review"]) < 1e-9
        st.button(
            "Apply this budget",
            on_click=action(partial(seat.api.set_budget, round(flag, 6), round(review, 6))),
            disabled=same,
        )


def _round_row(one: Round) -> dict[str, object]:
    outcome = words.OUTCOMES[one.outcome][0] if one.outcome else one.status.capitalize()
    return {
        "Started": widgets.when(one.created_at),
        "Because of": words.TRIGGERS[one.trigger],
        "Candidate": one.candidate,
        "Outcome": "Promoted" if one.promoted else outcome,
        "Reasons": " ".join(one.findings.get("reasons", [])),
    }
