"""An expression has the same value, or the same refusal, in the builder and in generated C."""

import ctypes
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tools import cc

from warpbuild.base.paths import PACKAGE_DIR
from warpbuild.build.host import model_header
from warpbuild.build.host.c_rules import c_expression
from warpbuild.model.dtypes import DTYPES
from warpbuild.model.expr import ArithmeticFault, Kind, Needs, Symbol, evaluate, parse

LEAST, MOST = -(2**63), 2**63 - 1
EDGES = [
    0,
    1,
    -1,
    2,
    3,
    -7,
    31,
    32,
    62,
    63,
    64,
    65,
    2**31,
    2**32 - 1,
    2**53 + 1,
    2**62,
    MOST,
    LEAST,
]
SCALARS = {
    "a": ("i64", Kind.INT, ctypes.c_int64),
    "b": ("i64", Kind.INT, ctypes.c_int64),
    "i": ("i32", Kind.INT, ctypes.c_int32),
    "u": ("u32", Kind.INT, ctypes.c_uint32),
    "big": ("u64", Kind.INT, ctypes.c_uint64),
    "flag": ("bool", Kind.BOOL, ctypes.c_bool),
    "p": ("f32", Kind.FLOAT, ctypes.c_float),
}


class Args(ctypes.Structure):
    _fields_ = [
        *((name, c_type) for name, (_, _, c_type) in SCALARS.items()),
        ("T", ctypes.c_int32),
    ]


def resolve(name):
    if name == "T":
        return Symbol(name, "axis", Kind.DTYPE, Needs.CHOICE)
    dtype, kind, _ = SCALARS[name]
    return Symbol(name, "scalar", kind, Needs.CALL, dtype=DTYPES[dtype])


def random_expression(rng, depth):
    if depth == 0:
        names = ["a", "b", "a", "b", "i", "u", "big", "flag", "true", "sizeof(T)", "(T == bf16)"]
        return rng.choice(names) if rng.random() < 0.7 else f"({rng.choice(EDGES)})"
    x, y, z = (random_expression(rng, rng.randrange(depth)) for _ in range(3))
    sign, other = rng.choices(["==", "!=", "<", "<=", ">", ">="], k=2)
    forms = [
        *(f"{x} {op} {y}" for op in ("+", "-", "*", "//", "%", "<<", ">>", "&", "and", "or", sign)),
        *(f"{function}({x}, {y})" for function in ("min", "max", "ceil_div", "round_up")),
        *(f"{function}({x})" for function in ("next_pow2", "prev_pow2", "log2", "-", "not ")),
        *(f"{x} if {y} else {z}", f"{x} {sign} {y} {other} {z}", f"max({x}, {y}, {z})"),
        *(f"p {sign} {x}", f"p {sign} 0.1"),
    ]
    return f"({rng.choice(forms)})"


_rng = random.Random(1)
EXPRESSIONS = [parse(random_expression(_rng, 1 + n % 3), resolve) for n in range(600)]


@pytest.fixture(scope="module")
def in_c(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expressions")
    fields = "".join(f"{DTYPES[dtype].host_type} {name}; " for name, (dtype, *_) in SCALARS.items())
    cases = "".join(
        f"    case {index}: *value = {c_expression(expression)}; break;\n"
        for index, expression in enumerate(EXPRESSIONS)
    )
    (folder / "rules.c").write_text(f"""
        #include <runtime/rules.h>
        typedef struct {{ {fields} wb_dtype T; }} arguments;
        const char *compute(int index, const arguments *args, int64_t *value) {{
          wb_call state, *call = &state;
          call->rule = call->fault = NULL;
          switch (index) {{\n{cases}}}
          return call->fault;
        }}""")
    undefined_behaviour_traps = ("-fsanitize=undefined", "-fsanitize-trap=undefined")
    (folder / "model.h").write_text(model_header())
    flags = ("-shared", "-w", *undefined_behaviour_traps, f"-I{PACKAGE_DIR}", "-I.")
    cc(*flags, "rules.c", "-o", "rules.so", cwd=folder)
    compute = ctypes.CDLL(str(folder / "rules.so")).compute
    compute.restype = ctypes.c_char_p

    def run(index, args):
        value = ctypes.c_int64()
        fault = compute(index, ctypes.byref(args), ctypes.byref(value))
        return fault.decode() if fault else value.value

    return run


def in_python(expression, values):
    try:
        return evaluate(expression.root, lambda symbol: values[symbol.name])
    except ArithmeticFault as fault:
        return str(fault)


integers = st.sampled_from(EDGES) | st.integers(-70, 70) | st.integers(LEAST, MOST)


@settings(max_examples=150)
@given(
    st.tuples(
        *(integers,) * 5,
        st.booleans(),
        st.just(0.1) | st.floats(width=32),
        st.integers(1, len(DTYPES)),
    )
)
def test_python_and_c_agree(in_c, raw):
    args = Args(*raw)  # narrows each value to its type
    values = {name: getattr(args, name) for name in SCALARS} | {"T": [*DTYPES.values()][args.T - 1]}
    for index, expression in enumerate(EXPRESSIONS):
        assert in_c(index, args) == in_python(expression, values), (expression.text, values)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-7 // 2", -4),
        ("-7 % 2", 1),
        ("7 % -2", -1),
        ("ceil_div(7, 2) + ceil_div(-7, 2)", 1),
        ("round_up(33, 32)", 64),
        ("next_pow2(0) + next_pow2(32) + next_pow2(33)", 97),
        ("prev_pow2(63) + log2(63)", 37),
        ("-1 << 63", LEAST),
        ("-5 >> 100", -1),
        ("1 + 2 & 2", 2),
        ("0 or 5", 5),
        ("1 < 3 < 2", False),
        ("0 and 1 // 0", 0),
        ("sizeof(f64 if 1 else bool)", 8),
        ("1 << 63", "overflows 64 bits"),
        (f"{LEAST} // -1", "overflows 64 bits"),
        (f"round_up({MOST}, 2)", "overflows 64 bits"),
        ("1 % 0", "divides by zero"),
        ("1 << -1", "shifts by a negative count"),
        ("log2(0)", "takes log2 or prev_pow2 of a number below 1"),
    ],
)
def test_known_values(text, value):
    assert in_python(parse(text, resolve), {}) == value
