"""Quick tests run on a processor of each width, and with `-m slow` on the other four."""

import contextlib
import functools

import pytest
from library_scope import COVERS_ALL
from projects import REPOSITORY, build
from tools import cc, missing, program

from .builds import QUICK, SLOW, SOFTMAX_RELATIVES
from .rig import HIP_LIBRARY, HIP_PREFIX, OLD_HIP_PREFIX, Device, Rig


@pytest.fixture(
    scope="session", params=[*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)]
)
def processor(request):
    return request.param


@pytest.fixture(scope="session")
def objdump():
    return program("llvm-objdump-22")


@pytest.fixture(scope="session")
def start_rig(tmp_path_factory, objdump):
    with contextlib.ExitStack() as rigs:

        def start(prefix, processors, runtime=""):
            if not (prefix / HIP_LIBRARY).exists():
                missing("the HIP runtimes that .ci/install-hip installs")
            stub = tmp_path_factory.mktemp("hsa") / "stub_hsa.so"
            source = REPOSITORY / "tests/vendors/amd/stub_hsa.c"
            cc("-shared", "-fPIC", "-isystem", HIP_PREFIX / "include", source, "-o", stub)
            return rigs.enter_context(
                contextlib.closing(Rig(prefix, processors, stub, objdump, runtime))
            )

        yield start


@pytest.fixture(scope="session")
def rig(start_rig):
    return start_rig(HIP_PREFIX, [name for name in (*QUICK, *SLOW) if name != "gfx950"])


@pytest.fixture(scope="session")
def gfx950_rig(start_rig, tmp_path_factory):
    runtime, real = tmp_path_factory.mktemp("gfx950") / "as_gfx950.so", HIP_PREFIX / HIP_LIBRARY
    if real.exists():  # or start_rig says what is missing
        source = REPOSITORY / "tests/vendors/amd/as_gfx950.c"
        cc("-shared", "-fPIC", source, "-Wl,--no-as-needed", real, "-o", runtime)
    return start_rig(HIP_PREFIX, ["gfx950"], runtime)


@pytest.fixture
def rig_for(request):
    return lambda processor: request.getfixturevalue(
        "gfx950_rig" if processor == "gfx950" else "rig"
    )


@pytest.fixture(scope="session")
def old_rig(start_rig):
    return start_rig(OLD_HIP_PREFIX, QUICK)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Gives the output folder of a project, built for a processor and the others of its group."""

    @functools.cache
    def build_once(project, targets):
        return build(*project, "--targets", ",".join(targets), out=tmp_path_factory.mktemp("amd"))

    def built_for(project, processor):
        if project is SOFTMAX_RELATIVES and processor in SLOW and not COVERS_ALL:
            pytest.skip("only .ci/run --all runs it on this processor")
        return build_once(project, QUICK if processor in QUICK else SLOW)

    return built_for


@pytest.fixture
def device_for(rig_for, built, processor):
    return lambda project: Device(rig_for(processor), processor, built(project, processor))
