"""Every example runs, and so does every ``python`` and ``sh`` block of the manual.

``console`` blocks are left out: they install the package, or take minutes.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run_in(folder, *command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "MPLBACKEND": "agg"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, language, id=f"{page.name}-{language}")
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
        for language in ("python", "sh")
        if blocks(page, language)
    ],
)
def test_the_snippets_of_a_page_run_in_order(page, language, tmp_path):
    interpreter = [sys.executable, "-c"] if language == "python" else ["bash", "-ec"]
    run_in(tmp_path, *interpreter, "\n".join(blocks(page, language)))


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_runs(script, tmp_path):
    assert run_in(tmp_path, sys.executable, script).strip()
