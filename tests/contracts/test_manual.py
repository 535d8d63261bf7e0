"""Every example runs, and so does every ``python`` and ``sh`` block of the manual.

``console`` blocks are left out: they install the package, or take minutes. The guide's blocks are
those of its scripts, and so run only once.
"""

import ast
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GUIDE = ROOT / "docs" / "guide.md"
NEEDS = {"cells.py": "anndata", "text_without_labels.py": "sentence_transformers"}


def blocks(page, language):
    return blocks_in(page.read_text("utf-8"), language)


def blocks_in(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def run_in(folder, *command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "MPLBACKEND": "agg"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, language, id=f"{page.name}-{language}")
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
        for language in ("python", "sh")
        if page != GUIDE and blocks(page, language)
    ],
)
def test_the_snippets_of_a_page_run_in_order(page, language, tmp_path):
    interpreter = [sys.executable, "-c"] if language == "python" else ["bash", "-ec"]
    run_in(tmp_path, *interpreter, "\n".join(blocks(page, language)))


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_runs(script, tmp_path):
    if script.name in NEEDS and not find_spec(NEEDS[script.name]):
        pytest.skip(f"needs {NEEDS[script.name]}")
    assert run_in(tmp_path, sys.executable, script).strip()


def test_each_section_of_the_guide_is_its_script():
    contents, *sections = GUIDE.read_text("utf-8").split("\n## ")
    for name, section in zip(re.findall(r"examples/\w+\.py", contents), sections, strict=True):
        _, *script = ast.parse((ROOT / name).read_text("utf-8")).body
        shown = ast.parse("\n".join(blocks_in(section, "python"))).body
        assert [*map(ast.unparse, shown)] == [*map(ast.unparse, script)], name
