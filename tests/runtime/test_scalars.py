"""The runtime stores and shows a scalar by what the table of dtypes says of it."""

import numpy as np
import pytest
from projects import build, load, write_project

from warpbuild.model.dtypes import DTYPES, Encoding


def test_a_refusal_shows_a_scalar_of_every_dtype_as_it_was_passed(tmp_path):
    declarations = "".join(f"  a_{name}: {name}\n" for name in DTYPES)
    template = (
        f"{{#---\nargs:\n{declarations}  y: out f32[1]\nrun_if: a_i32 == 0\n"
        "launch: {block: 1, grid: 1}\n---#}\n{{ kernel }} { *y = 1; }\n"
    )
    lib = load(build(write_project(tmp_path, {"k": template}, "sim32")))
    values = {}
    for name, dtype in DTYPES.items():
        if dtype.is_float:
            values[f"a_{name}"] = 1e300 if dtype.size == 8 else -1.5
        elif dtype.encoding is Encoding.BOOL:
            values[f"a_{name}"] = True
        else:
            values[f"a_{name}"] = max(dtype.limits, key=abs)
    with lib.use("sim32"), pytest.raises(lib.NoVariantError) as raised:
        lib.k(**values, y=np.zeros(1, np.float32))
    shown = ", ".join(f"{name} = {str(value).lower()}" for name, value in values.items())
    assert f"with {shown}\n" in str(raised.value)
