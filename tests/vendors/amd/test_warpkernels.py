"""warpkernels gives on the interpreter what it gives on a simulator.

There is a call for each variant that `warpbuild test` reaches unforced, with its data.
"""

import pytest
from library_scope import sample_or_all
from projects import REPOSITORY, build

from warpbuild.model.spec import Overrides, load_project
from warpbuild.testing.arrays import generate, numpy_dtype
from warpbuild.testing.calls import Purpose
from warpbuild.testing.compare import Comparison, Result
from warpbuild.testing.hints import read_hints
from warpbuild.testing.library import load_library
from warpbuild.testing.machines import machines_for
from warpbuild.testing.planner import Planner
from warpbuild.testing.search import Search
from warpbuild.testing.space import Space

from .barriers import check_barriers
from .builds import shipped_functions
from .rig import package_in
from .tensor import Tensor

pytestmark = pytest.mark.slow

TWINS = {"gfx942": "sim64", "gfx1100": "sim32"}
KERNELS = sample_or_all(
    "multinomial", "reduce_columns", "repeat_interleave", "scatter", "transducer_loss", "adamw"
)
AMPLE = 3000  # elements in all: several blocks, and still quick
LONGEST = 1 << 20


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    targets = ",".join([*TWINS, *TWINS.values()])
    return build(REPOSITORY, "--targets", targets, out=tmp_path_factory.mktemp("warpkernels"))


@pytest.fixture(scope="module")
def library(out):
    return load_library(out)


def interpret(hip, out, ordinal, kernel, scalars, layouts, inputs, lists):
    # A 16-bit atomic is a compare-and-swap of its whole word.
    unit = 4 if kernel == "scatter" else 1
    tensors = {name: Tensor(hip, ordinal, *layout, unit) for name, layout in layouts.items()}
    for name, content in inputs.items():
        tensors[name].array[...] = content
    passed = {name: [tensor] if name in lists else tensor for name, tensor in tensors.items()}
    getattr(package_in(out), kernel)(**scalars, **passed)
    return hip.finish(), {name: tensor.array.copy() for name, tensor in tensors.items()}


def one_call_for_each_route(planner, calls, hints, twin):
    """The largest that is at most ample, or else the smallest."""
    chosen = {}
    for call in sorted(calls, key=lambda call: (call.size > AMPLE, abs(call.size - AMPLE))):
        route = planner.routes(call).get(twin)
        is_natural = call.purpose is not Purpose.GUESS and not call.variant and call.size <= LONGEST
        wanted = route and route.steps and route not in chosen and is_natural
        if wanted and (data := generate(call, hints, seed=0)):
            chosen[route] = data
    return chosen


def simulate(library, data, twin):
    buffers = data.buffers(0xFF)
    tensors = {name: buffer.array for name, buffer in buffers.items()}
    with library.package.use(twin):
        getattr(library.package, data.call.kernel.name)(**data.call.arguments([tensors]))
    return tensors


@pytest.mark.parametrize("name", KERNELS)
def test_kernel(rig, out, library, name):
    (kernel,) = load_project(REPOSITORY, Overrides(kernels=[name])).kernels
    hints = read_hints(kernel)
    space = Space(kernel, hints)
    planner = Planner(machines_for(library, name, None), space)
    calls = Search(planner, space, seed=0).calls()
    for processor, twin in TWINS.items():
        ran, chosen = set(), one_call_for_each_route(planner, calls, hints, twin)
        for data in chosen.values():
            slots = {slot.tensor.name: slot for slot in data.call.slots}
            layouts = {
                tensor: (slot.shape, numpy_dtype(slot.dtype), slot.strides, slot.offset)
                for tensor, slot in slots.items()
            }
            request = rig.processors.index(processor), name, data.call.scalars, layouts, data.inputs
            dispatches, actual = rig.run(interpret, out, *request, [t.name for t in kernel.lists])
            ran |= {dispatch.function for dispatch in dispatches}
            written = [tensor for tensor, slot in slots.items() if slot.tensor.role != "in"]
            results = (
                Result(f"on {where}", {tensor: arrays[tensor] for tensor in written}, 0xFF)
                for where, arrays in ((processor, actual), (twin, simulate(library, data, twin)))
            )
            difference = Comparison(data, hints).difference(*results, hints.depends_on_order)
            assert not difference, f"{data.call}: {difference}"
        (code,) = (
            code
            for code in library.manifest.code_objects
            if (code.kernel, code.target) == (name, processor)
        )
        assert ran
        assert {f.variant for f in code.functions if f.symbol in ran} == {r.variant for r in chosen}


@pytest.mark.parametrize("processor", TWINS)
def test_every_barrier_is_fenced(out, objdump, processor):
    functions = shipped_functions(out, processor, objdump)
    results = {name: check_barriers(*function) for name, function in functions.items()}
    assert sum(count for count, _ in results.values()) > 200
    assert {name: problems for name, (_, problems) in results.items() if problems} == {}


@pytest.mark.parametrize("processor", TWINS)
def test_no_array_is_kept_in_memory(out, objdump, processor):
    """A loop that is not unrolled puts one there, which does not count as a spill."""
    functions = shipped_functions(out, processor, objdump)
    assert len(functions) > 500
    assert [name for name, (_, kernel) in functions.items() if kernel.private_bytes > 8] == []
