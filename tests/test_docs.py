"""Every example in the README and the docs runs."""

import os
import re
import subprocess
import sys

import pytest

from conftest import BINARY, ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
def test_shell_examples_run(lvq, page):
    """In a scratch folder, with the command that the tests have built. Building and testing are not repeated."""
    script = "".join(blocks(page, "sh")).replace("cargo run --release --", "lvq")
    script = re.sub(r"^(scripts/test|cargo install .*)$", "", script, flags=re.MULTILINE)
    os.symlink(ROOT / "crates", "crates")
    environment = {**os.environ, "PATH": f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script], env=environment, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(lvq, page):
    done = subprocess.run([sys.executable, "-c", "".join(blocks(page, "python"))], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
