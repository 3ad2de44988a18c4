"""What happens in the demonstration, all of it through the API: traffic, a new generator, labels and a retraining."""

import time
from collections.abc import Callable, Iterable

from PIL import Image

from fakesift.domain.classes import Label, Profile
from fakesift.domain.service import PENDING, Reason, Role
from fakesift_services.client import Client
from fakesift_services.demo import media
from fakesift_services.schemas import Job

_SCRIPT = "demonstration script"
_TRUTH = "made_as"


def tell_story(url: str, admin_key: str, say: Callable[[str], None]) -> None:
    """The labels are the script's own, from how it made each file."""
    with Client(url, admin_key, use_proxy=False) as admin:
        key = admin.create_key(_SCRIPT, Role.REVIEWER)
        with Client(url, key.secret, use_proxy=False) as script:
            say("Scanning ordinary uploads (1 of 4)")
            admin.set_policy(labels_to_retrain=None, daily_capacity=400)
            for job in _upload(script, Label.REAL, _pictures("picture", media.snapshot, range(80)))[:40]:
                script.label(job.id, Label.REAL)
            admin.check_drift()

            say("Scanning the output of a new generator (2 of 4)")
            _upload(script, Label.REAL, _pictures("picture", media.snapshot, range(80, 120)))
            _upload(script, Label.AI_GENERATED, _pictures("mosaic", media.mosaic, range(70)))
            admin.check_drift()

            say("Answering the review queue, and retraining (3 of 4)")
            while script.queue().entries.get(Reason.DRIFT) and (task := script.claim().task):
                script.decide(task.id, Label((task.item.metadata or {}).get(_TRUTH, Label.REAL)))
            started = next(iter(admin.rounds().items), None) or admin.retrain()
            while admin.round(started.id).status in PENDING:
                time.sleep(0.5)

            say("Leaving some work for you (4 of 4)")
            copies = list(_pictures("temple", media.with_copied_region, range(3)))
            first, *_ = _upload(script, Label.CLONED, [*copies, ("temple-again.jpg", copies[0][1])])
            script.appeal(first.id, "The two roofs were built alike.")
            _upload(script, Label.CLONED, [("cctv.mp4", media.cut_video())], Profile.CONTINUOUS)
            _upload(
                script, Label.AI_GENERATED, ((f"voice-{seed}.wav", media.synthetic_speech(seed)) for seed in range(2))
            )
        admin.revoke_key(key.id)


def _pictures(name: str, make: Callable[[int], Image.Image], seeds: Iterable[int]) -> Iterable[tuple[str, bytes]]:
    return ((f"{name}-{seed}.jpg", media.jpeg(make(seed))) for seed in seeds)


def _upload(
    client: Client, truth: Label, files: Iterable[tuple[str, bytes]], profile: Profile = Profile.DEFAULT
) -> list[Job]:
    metadata = {"demonstration": True, _TRUTH: truth}
    jobs = [
        client.submit(content, filename=f"demo-{name}", metadata=metadata, profile=profile) for name, content in files
    ]
    return [client.wait(job.id) for job in jobs]
