"""Features as JSON and safetensors, for the cache and for the service's store."""

import json
from dataclasses import asdict, astuple

import numpy as np
from safetensors import numpy as tensors

from fakesift.domain.classes import Modality
from fakesift.features.jobs import Extracted
from fakesift.features.sighting import Sighting
from fakesift.features.table import FeatureTable
from fakesift.media.parts import Facts, Kind, Place


def pack_table(facts: Facts, table: FeatureTable) -> tuple[str, bytes]:
    text = {
        "facts": asdict(facts),
        "places": [astuple(place) for place in table.places],
        "vectors": list(table.vectors),
        "numbers": {name: column.tolist() for name, column in table.numbers.items()},
        "steps": {name: [len(one) for one in rows] for name, rows in table.sequences.items()},
    } | ({"sightings": [asdict(one) for one in table.sightings]} if table.sightings else {})
    sequences = {f"sequence {name}": np.concatenate(rows) for name, rows in table.sequences.items()}
    arrays = {name: np.ascontiguousarray(one) for name, one in (table.vectors | sequences).items()}
    return json.dumps(text), tensors.save(arrays)


def unpack_table(packed_text: str | bytes, packed_arrays: bytes) -> tuple[Facts, FeatureTable]:
    text, arrays = json.loads(packed_text), tensors.load(packed_arrays)
    facts = Facts(**text["facts"])
    facts.modality = Modality(facts.modality)
    facts.absent, facts.lost = ({Kind(kind): why for kind, why in one.items()} for one in (facts.absent, facts.lost))
    return facts, FeatureTable(
        [
            Place(track, start_s, end_s, frame, box and tuple(box))
            for track, start_s, end_s, frame, box in text["places"]
        ],
        {name: arrays[name] for name in text["vectors"]},
        {name: np.array(column) for name, column in text["numbers"].items()},
        {name: np.split(arrays[f"sequence {name}"], np.cumsum(steps)[:-1]) for name, steps in text["steps"].items()},
        [Sighting.from_dict(one) for one in text.get("sightings", ())],
    )


def pack_file(extracted: Extracted) -> bytes:
    """All the tables of a file that could be read."""
    assert extracted.facts
    members: dict[str, bytes] = {}
    for kind, table in extracted.tables.items():
        text, arrays = pack_table(extracted.facts, table)
        members |= {f"{kind}.json": text.encode(), f"{kind}.safetensors": arrays}
    return tensors.save({name: np.frombuffer(content, np.uint8) for name, content in members.items()})


def unpack_file(packed: bytes) -> Extracted:
    members = {name: array.tobytes() for name, array in tensors.load(packed).items()}
    extracted = Extracted(0)
    for kind in (kind for kind in Kind if f"{kind}.json" in members):
        extracted.facts, extracted.tables[kind] = unpack_table(members[f"{kind}.json"], members[f"{kind}.safetensors"])
    return extracted
