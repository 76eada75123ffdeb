"""The layout of docs/architecture.md: imports run one way, and vendors stay in their folders."""

import ast
import graphlib
import re

from projects import REPOSITORY

from warpbuild.base.paths import PACKAGE_DIR
from warpbuild.vendors import ALL_VENDORS

LAYERS = (
    *("base", "engine", "model", "vendors", "build"),
    *("check", "testing", "authoring", "tuning", "release", "scaffold", "cli"),
)
VENDORS = ("nvidia", "amd", "sim")
MODULES = [path for path in PACKAGE_DIR.rglob("*.py") if path.parent != PACKAGE_DIR]


def imports(path):
    """The paths within the package that a module imports, as tuples of names."""
    own = path.relative_to(PACKAGE_DIR).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = (
                *own[: len(own) - node.level + 1],
                *filter(None, (node.module or "").split(".")),
            )
            yield from ((*base, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom | ast.Import):
            assert not re.match(r"(from|import) warpbuild\b", ast.unparse(node)), path


def layer(path):
    return path.relative_to(PACKAGE_DIR).parts[0]


def test_a_layer_imports_only_from_those_before_it():
    upward = [
        f"{path}: {'.'.join(name)}"
        for path in MODULES
        for name in imports(path)
        if LAYERS.index(name[0]) > LAYERS.index(layer(path))
    ]
    assert upward == []


def test_the_stages_of_a_build_have_no_circle():
    stages = {}
    for path in PACKAGE_DIR.glob("build/**/*.py"):
        stage = path.relative_to(PACKAGE_DIR / "build").parts[0].removesuffix(".py")
        others = {name[1] for name in imports(path) if name[0] == "build"} - {stage}
        stages.setdefault(stage, set()).update(others)
    order = list(graphlib.TopologicalSorter(stages).static_order())
    assert order.index("compile") < order.index("link") < order.index("pipeline")


def test_only_the_entry_points_lie_loose():
    assert sorted(path.name for path in PACKAGE_DIR.glob("*.py")) == ["__init__.py", "__main__.py"]


def test_a_vendor_is_reached_only_through_the_interface():
    for path in set(MODULES) - {PACKAGE_DIR / "vendors/__init__.py"}:
        for name in imports(path):
            if name[0] == "vendors" and name[1] in VENDORS:
                assert path.parent == PACKAGE_DIR / "vendors" / name[1]


def test_no_stage_names_a_vendor():
    stages = [*PACKAGE_DIR.glob("build/**/*.py"), *PACKAGE_DIR.glob("build/**/*.j2")]
    # The support modules are the built package's own, whose API has the vendors' names.
    for path in (path for path in stages if path.parent.name != "support"):
        assert not re.search(rf"""["']({"|".join(VENDORS)})["']""", path.read_text()), path
        macros = [w for one in ALL_VENDORS.values() for w in (*one.words, *one.processor_words)]
        reads_cudas_dialect = path.parent.name == "cut" or path.name == "diagnostics.py"
        assert reads_cudas_dialect or not any(macro in path.read_text() for macro in macros), path


def test_the_tests_mirror_the_source_and_none_imports_another():
    tests = REPOSITORY / "tests"
    folders = {path.parent.relative_to(tests).parts[0] for path in tests.glob("*/**/test_*.py")}
    assert folders == {*LAYERS, "include", "runtime", "frameworks", "kernels", "end_to_end"}
    for path in tests.rglob("*.py"):
        assert not re.search(r"^ *(from|import) [\w.]*\btest_", path.read_text(), re.M), path
