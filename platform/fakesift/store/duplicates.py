"""Groups of near duplicates. They share no verdict, since a forgery is often a near duplicate of its original."""

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from fakesift.domain.limits import LENGTH_SLACK_S, MOST_BITS_APART
from fakesift.store.schema import Content

# Of two near hashes, one quarter differs by a bit at most, and an index can find it.
_QUARTERS = (Content.hash_0, Content.hash_1, Content.hash_2, Content.hash_3)


def join_group(session: Session, content: Content, perceptual_hash: int, duration_s: float | None) -> None:
    """That of the nearest content, if one is near. A picture never joins a video, nor a video one of another length."""
    if content.hash_0 is not None:
        return
    own = [perceptual_hash >> shift & 0xFFFF for shift in range(0, 64, 16)]
    near = (
        column.in_([one, *(one ^ 1 << bit for bit in range(16))]) for column, one in zip(_QUARTERS, own, strict=True)
    )
    alike = select(Content.group_id, *_QUARTERS).where(or_(*near))
    found = [
        (sum((one ^ other).bit_count() for one, other in zip(own, quarters, strict=True)), group_id)
        for group_id, *quarters, length_s in session.execute(alike.add_columns(Content.duration_s))
        if (length_s is None) == (duration_s is None) and abs((length_s or 0) - (duration_s or 0)) <= LENGTH_SLACK_S
    ]
    if found and min(found)[0] <= MOST_BITS_APART:
        content.group_id = min(found)[1]
    content.hash_0, content.hash_1, content.hash_2, content.hash_3 = own
    content.duration_s = duration_s
