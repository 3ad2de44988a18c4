import re
import subprocess

import httpx2
import pytest

from fakesift import Modality
from fakesift_services.client import Client
from servers import FAKESIFT, Up, eventually


def test_demo_leaves_a_folder_that_is_not_its_own_alone(tmp_path):
    (tmp_path / "store").mkdir()

    done = subprocess.run([*FAKESIFT, "demo", "--home", tmp_path], capture_output=True, text=True, timeout=120)

    assert (done.returncode, "holds no demonstration" in done.stderr) == (2, True)
    assert [one.name for one in tmp_path.rglob("*")] == ["store"]


@pytest.mark.long
def test_demo_fills_a_home_of_its_own_with_something_for_every_page(no_route_out, tmp_path):
    with Up(tmp_path, FAKESIFT_DATABASE_URL="postgresql://real@127.0.0.1:9/team") as demo:
        demo.command[demo.command.index("up")] = "demo"
        demo.start()
        eventually(lambda: re.search("is ready|not finished", demo.out.read_text()), 400)
        client = Client(demo.url, *re.findall(r"fs_\w+", demo.out.read_text()))

        assert ("is ready" in demo.out.read_text(), [one.name for one in demo.home.iterdir()]) == (True, ["demo"])
        assert {one.modality for one in client.items().items if one.metadata["demonstration"]} == set(Modality)
        assert (len(client.models()), len(client.appeals().items), client.drift_checks().items[0].drifted) == (
            2,
            1,
            True,
        )
        assert (bool(client.claim().task), client.monitor().audits > 0) == (True, True)
        assert "A demonstration" in httpx2.get(demo.console_url, timeout=60).text
