"""The runtime's files depend on each other one way. A source and its header count as one file."""

import graphlib
import re
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
from tools import run

from warpbuild.base.paths import INCLUDE_DIR, RUNTIME_DIR
from warpbuild.build.host import model_header


def name_of(path: Path, root: Path) -> str:
    return str(path.resolve().relative_to(root.resolve()).with_suffix(""))


def includes(root: Path) -> set[tuple[str, str]]:
    """Pairs of a file and one that it includes."""
    pairs = set()
    for path in root.rglob("*.[ch]"):
        for mark, name in re.findall(r'^\s*#\s*include\s*(["<])(.+?)[">]', path.read_text(), re.M):
            folders = [path.parent] * (mark == '"') + [root, root.parent]
            found = [folder / name for folder in folders if (folder / name).exists()]
            pairs |= {(name_of(path, root), name_of(header, root)) for header in found[:1]}
    return pairs


def uses(root: Path, scratch: Path) -> set[tuple[str, str, str]]:
    """A file, another file, and a symbol that the first one's object takes from the second's."""
    (scratch / "model.h").write_text(model_header())
    owners, needs = {}, []
    for source in root.rglob("*.c"):
        # Unoptimised, so that no call is folded away.
        flags = ("-std=gnu11", "-O0", f"-I{scratch}", f"-I{INCLUDE_DIR}")
        run("gcc", *flags, "-c", source, "-o", "object.o", cwd=scratch)
        for line in run("nm", "--extern-only", "-P", "object.o", cwd=scratch).splitlines():
            symbol, kind, *_ = line.split()
            if kind == "U":
                needs.append((name_of(source, root), symbol))
            else:
                owners[symbol] = name_of(source, root)
    return {(user, owners[symbol], symbol) for user, symbol in needs if symbol in owners}


def circle(root: Path, used: set[tuple[str, str, str]]) -> list[str]:
    graph = defaultdict(set)
    for user, other, *_ in includes(root) | used:
        graph[user] |= {other} - {user}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    return uses(RUNTIME_DIR, tmp_path_factory.mktemp("objects"))


def test_neither_includes_nor_calls_form_a_circle(used):
    assert ("python/call", "python/tensors") in includes(RUNTIME_DIR)
    assert ("sim/scheduler", "sim/report", "wb_sim_fault") in used
    assert circle(RUNTIME_DIR, used) == []


def test_what_a_file_offers_is_declared_in_its_own_header(used):
    """Otherwise an inline function could call back into a file without including it."""
    for_kernels = (INCLUDE_DIR / "wb/sim_abi.h").read_text()
    for _, owner, symbol in used:
        declared = (RUNTIME_DIR / f"{owner}.h").read_text() + for_kernels
        assert re.search(rf"\b{symbol}\b", declared), f"{owner}.h lacks {symbol}"


@pytest.mark.parametrize(
    "addition",
    ['#include "order.h"', "void wb_sim_random(void);\nvoid back(void) { wb_sim_random(); }"],
    ids=["include", "call"],
)
def test_a_circle_is_found(tmp_path, addition):
    root = tmp_path / "runtime"
    root.mkdir()
    for name in ("order.c", "order.h", "trial.c", "trial.h"):
        shutil.copy(RUNTIME_DIR / "sim" / name, root)
    assert circle(root, uses(root, tmp_path)) == []
    with (root / "trial.c").open("a") as source:
        print(addition, file=source)
    assert set(circle(root, uses(root, tmp_path))) == {"order", "trial"}
