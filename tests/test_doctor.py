import socket

from sqlalchemy import text

from fakesift.store.database import Database
from servers import free_ports


def findings(outcome):
    return {line[6:18].strip(): (line[:5].strip(), line[19:]) for line in outcome.out.splitlines()}


def test_sound_machine_passes_and_nothing_is_migrated(cli, scanner, tmp_path, monkeypatch):
    monkeypatch.setenv("FAKESIFT_HOME", str(tmp_path))

    outcome = cli("doctor")

    assert (outcome.status, "scanned a picture" in findings(outcome)["Model"][1]) == (0, True), outcome.out
    assert Database(migrate=False).state() == "empty"


def test_each_fault_is_named_with_its_cure(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("FAKESIFT_HOME", str(tmp_path))
    with Database().writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = 'later'"))
    monkeypatch.setenv("FAKESIFT_BACKBONES", str(tmp_path))
    monkeypatch.setenv("FAKESIFT_MEDIA_URL", "ftp://media")

    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = ["--port", taken.getsockname()[1], "--ray-address", f"127.0.0.1:{free_ports(1)[0]}"]
        outcome = cli("doctor", "--trust-list", tmp_path / "gone.pem", *options)

    found = findings(outcome)
    cures = {
        "Model": "FAKESIFT_BACKBONES",
        "Trust list": "gone.pem",
        "Database": "Upgrade",
        "Media store": "s3://BUCKET",
        "Ray": "Start the cluster",
    }
    assert outcome.status == 1
    assert {name for name, (health, _) in found.items() if health == "FAULT"} == set(cures)
    assert all(cure in found[name][1] for name, cure in (cures | {"Ports": "--port"}).items()), found
