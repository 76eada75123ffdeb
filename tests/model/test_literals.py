"""A number in a header or in Jinja reaches C++ with the type and the value of its spelling."""

import random

import numpy as np
import pytest
from projects import build, load, warpbuild, write_project

SPELLINGS = """
    0 7 -7 2147483647 2147483648 -2147483648 4294967295 9223372036854775807 0x7fffffff 0x80000000
    0x9E3779B1 0XFFFFFFFF 0x100000000 0x9E3779B97F4A7C15 017 037777777777 0b101 1u 1U 1l 1ul 1LU
    1ll 1ull 0xffu 0xffffffffll 18446744073709551615u 1'000'000 0b10000000000000000000000000000000
    0.1 0.1f -0.1f 1e-5F 1.f .5 3.4028235e38f 1e-45f 0x1p-3 0x1.8p1f 1.00000005960464477539062501f
""".split()  # noqa: SIM905
SUMS = ["1u << 31", "1ull << 40", "0xffffffff >> 4", "0x80000000 - 1", "2u * 3 + 1l", "0xff & 3u"]
ARGS = "args: {x: in u32[n], y: out u32[n]}\nlaunch: {block: 64, grid: ceil_div(n, 64)}"
SAME = """
template <class A, class B> constexpr bool same(A, B) { return false; }
template <class A> constexpr bool same(A a, A b) { return a == b; }
"""


def template(header, body):
    return f"{{#---\n{ARGS}\n{header}\n---#}}\n{body}\n"


def each(value):
    return f"{{{{ kernel }}}} {{ if (const int i = threadIdx.x; i < n) y[i] = {value}; }}"


def random_sums(count):
    """None wraps around, so that C and the rules agree on its value."""
    rng = random.Random(1)
    for _ in range(count):
        a, b = (f"{rng.randrange(1, 999)}{rng.choice(['', 'u', 'l', 'ul', 'll'])}" for _ in "ab")
        yield f"({a} + 1000) {rng.choice(['+', '-', '*', '%', '&'])} {b}"


def test_the_compilers_find_each_number_the_same_as_its_spelling(tmp_path):
    texts = [*SPELLINGS, *SUMS, *random_sums(60)]
    header = "".join(
        f"{key}:\n" + "".join(f"  {key[0].upper()}{n}: {text}\n" for n, text in enumerate(texts))
        for key in ("defines", "constants")
    )
    pairs = [(f"D{n}", text) for n, text in enumerate(texts)]
    pairs += [(f"{{{{ C{n} }}}}", text) for n, text in enumerate(texts)]
    pairs += [
        ("{{ mask }}", "0xffffffff"),
        ("{{ mask // 2 + 1 }}", "0xffffffff / 2 + 1"),
        ("{{ mask }}ull", "0xffffffffull"),
        ("{{ [mask] | join }}", "0xffffffff"),
        ("{% set own = 0x9E3779B1 %}{{ own }}", "0x9E3779B1"),
        ("{% set own = 2654435761 %}{{ own }}", "2654435761"),
        (f"{{{{ C{texts.index('0.1f')} * 3 }}}}", "0.1f * 3"),
    ]
    body = SAME + "".join(f"static_assert(same({a}, {b}));\n" for a, b in pairs) + each("0")
    text = template(header + "variants: {mask: [0xffffffff]}", body)
    build(write_project(tmp_path, {"k": text}, "sm_80, gfx942, sim64"))


def test_a_hash_wraps_around_as_its_literal_does(tmp_path):
    templates = {
        "macro": template("defines: {PRIME: 0x9E3779B1}", each("(x[i] * PRIME) >> 22")),
        "constant": template("constants: {P: 0x9E3779B1}", each("(x[i] * {{ P }}) >> 22")),
        "axis": template("variants: {P: [0x9E3779B1]}", each("(x[i] * {{ P }}) >> 22")),
        "shared": template("require: n * 1u - 4 < 0", each("(x[i] * SHARED) >> 22")),
    }
    keys = "defines: {SHARED: 0x9E3779B1}"
    package = load(build(write_project(tmp_path, templates, "sim64", keys=keys)))
    x = np.array([2, 3, 1000], np.uint32)
    with package.use("sim64"):
        for name in templates:
            assert list(getattr(package, name)(x)) == [241, 874, 34]


def test_a_suffix_in_a_shape_stays_out_of_the_generated_python(tmp_path):
    text = template("", each("0")).replace("out u32[n]", "out u32[n * 2u]")
    out = build(write_project(tmp_path, {"k": text}, "sim64"))
    for module in (out / "python").rglob("*.py"):
        compile(module.read_text(), module, "exec")
    with (package := load(out)).use("sim64"):
        assert package.k(np.zeros(3, np.uint32)).shape == (6,)


@pytest.mark.parametrize("mask", ["FULL", "{{ full }}"])
def test_a_32_bit_mask_gets_the_error_of_its_literal(tmp_path, mask):
    def error(spelling):
        header = "defines: {FULL: 0xffffffff}\nconstants: {full: 0xffffffff}"
        text = template(header, each(f"__ballot_sync({spelling}, x[i])"))
        result = warpbuild("build", write_project(tmp_path, {"k": text}, "gfx942"))
        assert result.status == 1
        return next(line for line in result.err.splitlines() if ": error: " in line)

    assert error(mask) == error("0xffffffff")


@pytest.mark.parametrize(
    ("header", "value", "part"),
    [
        ("defines: {A: 0xffffffff + 1}", "A", "4294967296 in rules and Jinja, but 0 in C"),
        ("defines: {A: -1u}", "A", "but 4294967295 in C"),
        ("constants: {A: 0x80000000}", "{{ A * 2 }}", "but 0 in C"),
        ("defines: {A: 1e39f}", "A", "too large for a float"),
        ("defines: {A: 0x10000000000000000}", "A", "does not fit in 64 bits"),
        ("defines: {A: 1uu}", "A", "'1uu' is not a number"),
        ("defines: {A: 089}", "A", "'089' is not a number"),
        ("require: n < 0xffffffffffffffff", "0", "Rules compute in signed 64 bits"),
        ("variants: {A: [016, 032]}", "0", "may be decimal or octal"),
    ],
)
def test_a_number_with_no_one_meaning_is_refused(tmp_path, header, value, part):
    project = write_project(tmp_path, {"k": template(header, each(value))}, "sim64")
    result = warpbuild("build", project)
    assert result.status == 1
    assert f"k.cu.j2:{6 if '{{' in value else 4}: error: " in result.err
    assert part in result.err
