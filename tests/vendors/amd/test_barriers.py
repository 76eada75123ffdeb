"""The waits and cache invalidations in the disassembly of the code objects that ship."""

import pytest

from .barriers import check_barriers
from .builds import CONFORMANCE, CONTROLS, SOFTMAX, SOFTMAX_RELATIVES, listing, shipped_functions

pytestmark = pytest.mark.slow

# What LLVM's AMDGPUUsage asks of a sequentially consistent fence of device scope.
DEVICE_FENCES = {
    "gfx90a": ["buffer_wbinvl1_vol"],
    "gfx942": ["buffer_wbl2 sc1", "buffer_inv sc1"],
    "gfx950": ["buffer_wbl2 sc1", "buffer_inv sc1"],
    "gfx1030": ["buffer_gl1_inv", "buffer_gl0_inv"],
    "gfx1100": ["buffer_gl1_inv", "buffer_gl0_inv"],
    "gfx1201": ["global_inv scope:SCOPE_DEV"],
}


@pytest.fixture
def functions_of(built, processor, objdump):
    return lambda project: shipped_functions(built(project, processor), processor, objdump)


@pytest.fixture
def mirror(functions_of):
    functions = functions_of(CONTROLS)
    return lambda case: next(functions[name] for name in functions if f"mirror_{case}" in name)


@pytest.mark.parametrize(
    "project",
    [CONFORMANCE, SOFTMAX, SOFTMAX_RELATIVES],
    ids=["conformance", "softmax", "relatives"],
)
def test_every_barrier_is_fenced(functions_of, project):
    results = {name: check_barriers(*function) for name, function in functions_of(project).items()}
    assert sum(count for count, _ in results.values()) > 20
    assert {name: problems for name, (_, problems) in results.items() if problems} == {}


def test_a_barrier_without_fences_is_found(mirror, processor):
    assert check_barriers(*mirror("right")) == (1, set())
    expected = {"no wait for a shared access"}
    if not processor.startswith("gfx9"):
        expected |= {"no wait for a store access", "no invalidation"}
    assert check_barriers(*mirror("bare_barrier")) == (1, expected)


def test_a_device_fence_waits_and_then_invalidates(mirror, processor):
    code, kernel = mirror("device_fence")
    lines = listing(code, kernel)
    assert [text for text in lines if text in DEVICE_FENCES[processor]] == DEVICE_FENCES[processor]
    assert check_barriers(code, kernel) == (0, set())
