"""What is installed must work far from the checkout. The dependencies are borrowed from this environment."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pictures import photograph

ROOT = Path(__file__).parents[1]


def pip(command, *arguments):
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([sys.executable, "-m", "pip", command, *options, *arguments], check=True)


def wheel(folder):
    pip("wheel", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_installed_command_scans_a_picture(source, tmp_path):
    site = tmp_path / "site"
    pip("install", "--target", site, source(tmp_path))
    photograph().save(tmp_path / "photo.jpg")
    where = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}

    output = subprocess.check_output([site / "bin" / "fakesift", "scan", "photo.jpg", "--json"], **where)
    origin = subprocess.check_output([sys.executable, "-c", "import fakesift; print(fakesift.__file__)"], **where)

    assert json.loads(output)["decision"] == "clear"
    assert origin.startswith(str(site))
    assert (site / "fakesift" / "learning" / "page.html").is_file()
