"""The manual's links resolve, and its tutorial and demo print what it shows."""

import re
import sys

import pytest
from projects import REPOSITORY, build, warpbuild, write_files
from tools import run

from warpbuild.model import limits

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *REPOSITORY.glob("docs/**/*.md")]
TUTORIAL = (REPOSITORY / "docs/tutorial.md").read_text()
SAVED = dict(re.findall(r"as\s`([\w./]+)`:\n\n```\w+\n(.*?)```", TUTORIAL, re.S))


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and anchor of each relative link."""
    for link in re.findall(r"\]\(([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def shown(command):
    """The tutorial's output for each run of a command."""
    return re.findall(rf"\$ {re.escape(command)}\n(.*?)```", TUTORIAL, re.S)


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_every_link_resolves(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    readme, *others = (page.resolve() for page in PAGES)
    assert set(others) <= {path for path, _ in links(readme)}


@pytest.fixture
def project(tmp_path, monkeypatch):
    assert warpbuild("init", tmp_path / "mykernels").status == 0
    monkeypatch.chdir(tmp_path / "mykernels")
    return write_files(tmp_path / "mykernels", SAVED)


def fix_the_loop(project):
    template = project / "templates/row_mean.cu.j2"
    (loop,) = re.findall(r"```cpp\n(.*?)```", TUTORIAL, re.S)
    template.write_text(re.sub(r"  for .*\n", loop, template.read_text()))


def test_the_tutorials_kernel_fails_at_first(project):
    (project / "templates/row_mean.test.py").unlink()  # it is written after the fix
    result = warpbuild("test")
    verdict, rest = result.out.split("\n", 1)
    assert (result.status, f"{verdict}\n{result.err}{rest}") == (1, shown("warpbuild test")[0])


def test_the_tutorials_kernel_passes_once_fixed(project):
    fix_the_loop(project)
    result = warpbuild("test")
    assert (result.status, result.out) == (0, shown("warpbuild test")[1])


def test_the_tutorials_programs_run(project):
    fix_the_loop(project)
    variables = {"PYTHONPATH": str(build(project) / "python")}
    printed = run(sys.executable, "try_it.py", cwd=project, env=variables)
    assert [printed] == shown("PYTHONPATH=build/python python try_it.py")
    assert "10 passed" in run(sys.executable, "-m", "pytest", cwd=project, env=variables)


@pytest.mark.slow
def test_the_demo_prints_what_the_readme_shows(tmp_path):
    build(REPOSITORY, "--kernels", "softmax", "--targets", "sim32,sim64", out=tmp_path)
    printed = run(sys.executable, REPOSITORY / "examples/demo.py", tmp_path)
    # The error's digits depend on the host's libm.
    readme, printed = (re.sub(r"\d\.\de-\d\d", "", t) for t in (PAGES[0].read_text(), printed))
    assert f"{printed}```" in readme


def test_the_manual_states_the_limits():
    table = (REPOSITORY / "docs/reference/format.md").read_text().partition("## Limits")[2]
    stated = {int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", table)}
    names = "YAML_DEPTH YAML_VALUES EXPRESSION_CHARACTERS EXPRESSION_DEPTH EXPRESSION_TERMS"
    names += " VARIANTS CASES ITEMS CHOICE_BITS RANK RENDERED_LINES LOOP_STEPS MACRO_CALLS"
    names += " CANDIDATES TUNED_RULES"
    mebibytes = {limits.FILE_BYTES >> 20, limits.RENDERED_CHARACTERS >> 20}
    assert stated == {getattr(limits, name) for name in names.split()} | mebibytes
