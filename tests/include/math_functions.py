"""The math functions that docs/reference/math.md lists, and how a test calls each."""

import math
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import ziglang

ROOT = Path(__file__).parents[2]
INCLUDE = ROOT / "warpbuild/include"
HELPERS = ROOT / "tests/include/math"
ZIG = Path(ziglang.__file__).with_name("zig")
SAMPLES = int(os.environ.get("WARPBUILD_MATH_SAMPLES", 20_000))
DTYPES = {"float": np.float32, "double": np.float64}

# Calls are written over the inputs x, y and z. `second` and `exponent` take further results.
ARGUMENTS = {
    **dict.fromkeys(["copysign", "fmin", "fmax", "nextafter", "fmod", "remainder"], "x, y"),
    **dict.fromkeys(["fdim", "hypot", "pow", "atan2", "add", "sub", "mul", "div"], "x, y"),
    **dict.fromkeys(["ldexp", "scalbn"], "x, int(y)"),
    **dict.fromkeys(["sincos", "sincospi"], "x, &first, &second"),
    "fma": "x, y, z",
    "modf": "x, &second",
    "frexp": "x, &exponent",
}
# The true results, where they are not libm's long double function of the same name.
REFERENCES = {
    **{name: f"reference::{name}(x)" for name in ["rsqrt", "exp10", "normcdf", "saturate"]},
    **{name: f"reference::{name}(x)" for name in ["sinpi", "cospi", "erfinv"]},
    "nextafter": "reference::nextafter<Input>(x, y)",
    "sincos": "(second = __builtin_cosl(x), __builtin_sinl(x))",
    "sincospi": "(second = reference::cospi(x), reference::sinpi(x))",
    "add": "x + y",
    "sub": "x - y",
    "mul": "x * y",
    "div": "x / y",
    "rcp": "1 / x",
}


@dataclass(frozen=True)
class Function:
    name: str
    ctype: str
    operation: str  # the name without its decoration: exp, for __expf
    bound: float
    absolute: bool = False
    domain: tuple[float, float] | None = None

    def __str__(self):
        return f"{self.name}_{self.ctype}"

    @property
    def arguments(self):
        return ARGUMENTS.get(self.operation, "x")

    @property
    def call(self):
        call = f"{self.name}({self.arguments})"
        return f"({call}, first)" if "&first" in call else call

    @property
    def reference(self):
        return REFERENCES.get(self.operation, f"__builtin_{self.operation}l({self.arguments})")


def intrinsic_operation(name):
    if "fdivide" in name:
        return "div"
    if "fma" in name:
        return "fma"
    return name[3:-3] if name.endswith("_rn") else name[2:-1]


def documented_functions():
    for line in (ROOT / "docs/reference/math.md").read_text().splitlines():
        if not line.startswith("| `"):
            continue
        names, *cells, _notes = (cell.strip() for cell in line.split("|")[1:-1])
        for name in re.findall(r"`(\w+)`", names):
            match cells:
                case []:
                    pass
                case [ctype, ulps] if ctype in DTYPES:
                    yield Function(name, ctype, intrinsic_operation(name), float(ulps))
                case [float_ulps, double_ulps]:
                    yield Function(name + "f", "float", name, float(float_ulps))
                    yield Function(name, "float", name, float(float_ulps))
                    yield Function(name, "double", name, float(double_ulps))
                case _:
                    low, high, error = cells
                    bound, unit = error.split()
                    domain = float(low), float(high)
                    operation = intrinsic_operation(name)
                    absolute = unit == "absolute"
                    yield Function(name, "float", operation, float(bound), absolute, domain)


FUNCTIONS = list(documented_functions())
BY_NAME = {str(function): function for function in FUNCTIONS}

# Other expressions over doubles x and y, with NumPy's answer.
EXPRESSIONS = {
    "isnan(x) + 2 * isnan(float(x))": lambda x, y: 3 * np.isnan(x),
    "isinf(x) + 2 * isinf(float(x))": lambda x, y: 3 * np.isinf(x),
    "isfinite(x) + 2 * isfinite(float(x))": lambda x, y: 3 * np.isfinite(x),
    "signbit(x) + 2 * signbit(float(x))": lambda x, y: 3 * np.signbit(x),
    "min(x, float(y))": np.fmin,
    "max(float(x), float(y))": np.fmax,
    "abs(float(x))": lambda x, y: np.abs(x),
    "isfinite(x) ? abs(long(x)) : 0": lambda x, y: np.where(np.isfinite(x), abs(np.trunc(x)), 0),
    "isfinite(x) ? min(long(x), -2) : 0": lambda x, y: np.where(
        np.isfinite(x), np.minimum(np.trunc(x), -2), 0
    ),
    "isfinite(x) ? max(long(x), 2) : 0": lambda x, y: np.where(
        np.isfinite(x), np.maximum(np.trunc(x), 2), 0
    ),
}
FLOAT, DOUBLE = np.finfo(np.float32), np.finfo(np.float64)
CONSTANTS = {
    **dict.fromkeys(["INFINITY", "HUGE_VALF", "HUGE_VAL"], math.inf),
    "NAN": math.nan,
    **{
        f"{prefix}_{name}": value
        for prefix, info in [("FLT", FLOAT), ("DBL", DOUBLE)]
        for name, value in {
            "MAX": info.max,
            "MIN": info.tiny,
            "TRUE_MIN": info.smallest_subnormal,
            "EPSILON": info.eps,
            "MANT_DIG": info.nmant + 1,
            "MAX_EXP": info.maxexp,
            "MIN_EXP": info.minexp + 1,
        }.items()
    },
}
PI, ONE = 4 * np.arctan(np.longdouble(1)), np.longdouble(1)
CONSTANTS |= {
    "M_E": np.exp(ONE),
    "M_LOG2E": 1 / np.log(2 * ONE),
    "M_LOG10E": 1 / np.log(10 * ONE),
    "M_LN2": np.log(2 * ONE),
    "M_LN10": np.log(10 * ONE),
    "M_SQRT2": np.sqrt(2 * ONE),
    "M_SQRT1_2": np.sqrt(ONE / 2),
    "M_PI": PI,
    "M_PI_2": PI / 2,
    "M_PI_4": PI / 4,
    "M_1_PI": 1 / PI,
    "M_2_PI": 2 / PI,
    "M_2_SQRTPI": 2 / np.sqrt(PI),
}


def evaluation(ctype, expression):
    """Statements that read inputs[i] and write results[i]."""
    return f"""
      {ctype} x = inputs[3 * i], y = inputs[3 * i + 1], z = inputs[3 * i + 2];
      {ctype} first = 0, second = 0;
      int exponent = 0;
      results[2 * i] = {expression};
      results[2 * i + 1] = exponent ? exponent : second;"""


def zig(*arguments):
    done = subprocess.run([ZIG, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
