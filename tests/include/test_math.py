"""Holds wb/math.h to the tables in docs/reference/math.md."""

import ctypes
import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from math_functions import (
    BY_NAME,
    CONSTANTS,
    DTYPES,
    EXPRESSIONS,
    FUNCTIONS,
    HELPERS,
    INCLUDE,
    ONE,
    PI,
    SAMPLES,
    evaluation,
    zig,
)


def host_loop(name, input_type, ctype, expression):
    return f"""extern "C" void {name}(const {input_type}* inputs, {ctype}* results, long count) {{
      using Input = {input_type};
      for (long i = 0; i < count; ++i) {{ {evaluation(ctype, expression)} }}
    }}"""


def host_library(path, lines, *flags):
    source, compiled = path.with_suffix(".cpp"), path.with_suffix(".o")
    source.write_text("\n".join(lines))
    common = ["-std=c++17", "-nostdinc", "-fPIC", "-ffp-contract=off", "-fno-math-errno"]
    zig("clang", "-c", *common, f"-I{INCLUDE}", f"-I{HELPERS}", *flags, source, "-o", compiled)
    zig("ld.lld", "-shared", compiled, "-o", path)
    ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(str(path))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    lines = [
        "#define __device__",
        "#define __forceinline__ inline",
        "#include <wb/math.h>",
        "#include <language.h>",
        *(host_loop(f, f.ctype, f.ctype, f.call) for f in FUNCTIONS),
        *(
            host_loop(f"expression_{index}", "double", "double", expression)
            for index, expression in enumerate(EXPRESSIONS)
        ),
        *(f'extern "C" const double constant_{name} = {name};' for name in CONSTANTS),
    ]
    return host_library(tmp_path_factory.mktemp("math") / "ours.so", lines, "-DWB_SIM", "-O2")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    lines = ["#include <reference.h>"]
    lines += [host_loop(f, f.ctype, "long double", f.reference) for f in FUNCTIONS]
    return host_library(tmp_path_factory.mktemp("math") / "reference.so", lines)


def evaluate(library, name, inputs, dtype=None):
    """Maps rows of (x, y, z) to rows of (result, further result)."""
    inputs = np.ascontiguousarray(inputs)
    results = np.empty((len(inputs), 2), dtype or inputs.dtype)
    library[str(name)](inputs.ctypes, results.ctypes, ctypes.c_long(len(inputs)))
    return results


def call(library, name, *arguments):
    function = BY_NAME[name]
    columns = np.broadcast_arrays(*map(np.atleast_1d, arguments), *[0] * (3 - len(arguments)))
    return evaluate(library, name, np.stack(columns, 1).astype(DTYPES[function.ctype]))[:, 0]


def errors(function, inputs, got, true):
    """In ulp, or absolute. Infinite for a wrong NaN, infinity or zero, or a zero's wrong sign."""
    info = np.finfo(inputs.dtype)
    magnitude = abs(true)
    if function.operation == "lgamma":
        magnitude = np.where(inputs[:, :1] < 0, np.maximum(magnitude, 1), magnitude)
    ulp = np.ldexp(ONE, np.frexp(np.maximum(magnitude, info.tiny))[1] - info.nmant - 1)
    overflowed = np.ldexp(ONE, info.maxexp)
    difference = np.clip(got, -overflowed, overflowed) - np.clip(true, -overflowed, overflowed)
    error = abs(difference) / (1 if function.absolute else ulp)

    wrong = (np.isnan(got) != np.isnan(true)) | (np.isinf(true) & (got != true))
    if not function.absolute:
        wrong |= (true == 0) & (got != 0)
        if function.operation not in ("fmin", "fmax"):
            wrong |= (got == 0) & (np.signbit(got) != np.signbit(true))
    return np.where(wrong, np.inf, np.where(np.isnan(true), 0, error)).max(axis=1)


def defined(function, inputs):
    """Drops the rows that would convert to an integer out of range."""
    if "int(y)" in function.arguments:
        return inputs[abs(inputs[:, 1]) < 2**30]
    if re.fullmatch("ll?(rint|round)", function.operation):
        return inputs[abs(inputs[:, 0]) < 2.0**62]
    return inputs


def check(function, inputs, library, reference):
    inputs = defined(function, inputs)
    got = evaluate(library, function, inputs)
    true = evaluate(reference, function, inputs, np.longdouble)
    error = errors(function, inputs, got, true)
    worst = error.argmax()
    assert error[worst] <= function.bound, (
        f"{function.call} at {inputs[worst].tolist()} gave {got[worst].tolist()}, not {true[worst]}"
    )


def random_values(rng, dtype):
    """Equal shares of any bits, of several scales, and of the neighbours of delicate points."""
    share = SAMPLES // 10
    info = np.finfo(dtype)

    def signed_powers(low, high):
        return rng.choice([-1, 1], share) * 2 ** rng.uniform(low, high, share)

    shares = [
        np.frombuffer(rng.bytes(share * info.bits // 8), dtype),
        *(rng.uniform(-limit, limit, share) for limit in [1, 3, 10, 40, 0.75 * info.maxexp]),
        signed_powers(-info.nmant - 4, 40),
        rng.choice([-1, 1], share) + signed_powers(-info.nmant, -1),
        np.rint(signed_powers(0, 11)) / 2,
        np.rint(signed_powers(0, 40)) * (PI / 2),
    ]
    values = np.concatenate([values.astype(dtype) for values in shares])
    return rng.permutation(np.where(np.isnan(values), np.nan, values))  # no signalling NaNs


def random_inputs(function):
    rng = np.random.default_rng(0)
    dtype = DTYPES[function.ctype]
    if function.domain:
        low, high = function.domain
        if low > 0:
            return np.exp(rng.uniform(math.log(low), math.log(high), (SAMPLES, 3))).astype(dtype)
        return rng.uniform(low, high, (SAMPLES, 3)).astype(dtype)
    inputs = np.stack([random_values(rng, dtype) for _ in range(3)], axis=1)
    if function.operation == "pow":
        # The logarithm's error counts most when the result is far from 1, yet in range.
        half = inputs[::2]
        half[:, 0] = abs(half[:, 0])
        doublings = rng.uniform(-1.1, 1.1, len(half)) * np.finfo(dtype).maxexp
        half[:, 1] = doublings / np.log2(half[:, 0])
    return inputs


def special_inputs(function):
    dtype = DTYPES[function.ctype]
    info = np.finfo(dtype)
    values = [0, 0.5, 1, 1.5, 2, 2.5, 3, 1000, 1 / info.eps + 1, 2 / info.eps, info.max, np.inf]
    values += [info.smallest_subnormal, info.tiny, 1 - info.epsneg, 1 + info.eps, np.nan]
    values += [np.log(info.max), np.log(info.smallest_subnormal), np.sqrt(info.max)]
    values = np.array(values, dtype)
    values = np.concatenate([values, -values])
    used = [values if re.search(rf"\b{name}\b", function.arguments) else [0] for name in "xyz"]
    return np.array(list(itertools.product(*used)), dtype)


@pytest.fixture(autouse=True)
def quiet_overflow():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("function", FUNCTIONS, ids=str)
def test_error_bound(function, library, reference):
    check(function, random_inputs(function), library, reference)


@pytest.mark.parametrize("function", [f for f in FUNCTIONS if not f.domain], ids=str)
def test_special_values(function, library, reference):
    check(function, special_inputs(function), library, reference)


def nearest_to_quarter_turns(dtype):
    """For each exponent, a value very near a multiple of pi/2, found by continued fractions."""
    info = np.finfo(dtype)
    precision = 1400

    def arctan_of_reciprocal(n):
        odd_numbers = enumerate(range(1, precision // 2, 2))
        return sum((-1) ** i * ((1 << precision) // (k * n**k)) for i, k in odd_numbers)

    half_pi = 8 * arctan_of_reciprocal(5) - 2 * arctan_of_reciprocal(239)
    for exponent in range(-info.nmant, info.maxexp - info.nmant):
        numerator, denominator = half_pi, (1 << precision + exponent) % half_pi
        previous, best = 0, 1
        while (following := numerator // denominator * best + previous) < 2 << info.nmant:
            previous, best = best, following
            numerator, denominator = denominator, numerator % denominator
        yield math.ldexp(best, exponent)


@pytest.mark.parametrize("ctype", DTYPES)
def test_angles_that_cancel_most(ctype, library, reference):
    angles = np.array(list(nearest_to_quarter_turns(DTYPES[ctype])), DTYPES[ctype])
    for name in ["sin", "cos", "tan"]:
        check(BY_NAME[f"{name}_{ctype}"], np.stack([angles] * 3, axis=1), library, reference)


@pytest.mark.parametrize("ctype", DTYPES)
def test_whole_results_are_exact(ctype, library):
    n = np.arange(1, 11)
    assert list(call(library, f"pow_{ctype}", -3, n)) == list((-3) ** n)
    assert list(call(library, f"pow_{ctype}", n * n, 0.5)) == list(n)
    assert list(call(library, f"exp2_{ctype}", -n)) == list(0.5**n)
    assert list(call(library, f"exp10_{ctype}", n)) == list(10**n)
    assert list(call(library, f"log2_{ctype}", 2**n)) == list(n)
    assert list(call(library, f"cbrt_{ctype}", -(n**3))) == list(-n)
    assert list(call(library, f"tgamma_{ctype}", n + 1)) == list(np.cumprod(n))


def test_fast_intrinsics_at_their_edges(library):
    assert list(call(library, "__expf_float", [-np.inf, -90, 0, np.inf])) == [0, 0, 1, np.inf]
    assert list(call(library, "__tanhf_float", [-np.inf, 0, np.inf])) == [-1, 0, 1]
    assert list(call(library, "__logf_float", [0, 1, np.inf])) == [-np.inf, 0, np.inf]
    assert call(library, "__fdividef_float", 1e38, 1e38) == 0
    assert np.isnan(call(library, "__powf_float", -2, 2))


@pytest.mark.parametrize(("index", "expression"), list(enumerate(EXPRESSIONS)))
def test_comparisons(index, expression, library):
    values = [0.0, -0.0, 2.5, -7.5, 2.0**40, -(2.0**40), np.inf, -np.inf, np.nan]
    inputs = np.array(list(itertools.product(values, values, [0])))
    got = evaluate(library, f"expression_{index}", inputs)[:, 0]
    np.testing.assert_array_equal(got, EXPRESSIONS[expression](inputs[:, 0], inputs[:, 1]))


def test_constants(library):
    got = {name: ctypes.c_double.in_dll(library, f"constant_{name}").value for name in CONSTANTS}
    np.testing.assert_equal(got, {name: float(value) for name, value in CONSTANTS.items()})


def test_libm_stands_in_only_for_amd_instructions(library):
    with Path(library._name).open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        imported = {s.name for s in symbols if s.name and s["st_shndx"] == "SHN_UNDEF"}
    both = ["fma", "fmin", "fmax", "floor", "ceil", "trunc", "round", "rint", "nearbyint"]
    both += ["ldexp", "frexp", "lrint", "llrint"]
    allowed = {*both, *(name + "f" for name in both), "expf", "exp2f", "logf", "log2f", "log10f"}
    assert imported - allowed == set()
