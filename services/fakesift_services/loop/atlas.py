"""The map of recent items."""

from functools import lru_cache

from fakesift.domain.classes import Modality
from fakesift.learning.maps import map_by_class, map_by_look
from fakesift.models.sketch import Rows, Sketch
from fakesift.store.database import Database
from fakesift.store.drift_checks import last_drift
from fakesift.store.files import FileStore
from fakesift.store.labels import labelled_contents
from fakesift.store.queue import live_terms
from fakesift.store.samples import contents_of, first_items, specimens
from fakesift.store.schema import Sample
from fakesift_services.loop.homework import training_cases
from fakesift_services.loop.summaries import memory_of
from fakesift_services.loop_schemas import MapPoint

_NEWEST, _LABELS = 300, 300


def map_of(database: Database, files: FileStore, modality: Modality, by_class: bool) -> list[MapPoint]:
    """The newest items, and those of the novel clusters that the last drift showed."""
    with database.reading() as session:
        terms, drift = live_terms(session), last_drift(session, modality)
        clusters = list(enumerate(drift.findings["clusters"] if drift else [], 1))[::-1]  # Where two overlap, the first
        cluster_of = {own: number for number, one in clusters for own in contents_of(session, one["members"])}
        newest = specimens(session, terms.root, Sample.modality == modality, most=_NEWEST)
        members = specimens(session, terms.root, Sample.content_id.in_(cluster_of), most=len(cluster_of))
        items = first_items(session, [one.content_id for one in newest + members])
        shown = list({one.content_id: one for one in newest + members if one.content_id in items}.values())
        shown = [one for one in shown if Sketch.from_bytes(one.sketch).signatures]
        labelled = labelled_contents(session, terms.root, _LABELS) if by_class else []
    if by_class:
        cases = training_cases(labelled)
        places = map_by_class(memory_of(files, terms.model), cases, [Sketch.from_bytes(one.sketch) for one in shown])
    else:
        places = _by_look(tuple(one.sketch for one in shown))
    return [
        MapPoint.model_validate(
            {"id": item.id, "x": x, "y": y, "decision": item.scan.decision, "reviewer_label": item.label}
            | {"cluster": cluster_of.get(item.scan.content_id)}
        )
        for item, (x, y) in zip((items[one.content_id] for one in shown), places.tolist(), strict=True)
    ]


def forget_maps() -> None:
    _by_look.cache_clear()


@lru_cache(maxsize=len(Modality))
def _by_look(sketches: tuple[bytes, ...]) -> Rows:
    return map_by_look(list(map(Sketch.from_bytes, sketches)))
