"""Input past a stated limit is refused by name, and no input makes a parser crash."""

import contextlib
import os
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from projects import warpbuild, write_project

from warpbuild.base.errors import BuildError
from warpbuild.build.plan import plan
from warpbuild.build.render import render
from warpbuild.model.spec import load_project
from warpbuild.model.targets import parse_targets

EXAMPLES = int(os.environ.get("WARPBUILD_FUZZ_EXAMPLES", "200"))


def template(keys="", body="", args=""):
    return (
        f"{{#---\nargs:\n  y: out f32[n]\n{args}launch: {{block: 32, grid: 1}}\n{keys}\n---#}}\n"
        f"{{{{ kernel }}}} {{\n{body}\n}}\n"
    )


def chain(key, count, link):
    """Values that are each defined by the one before."""
    links = "".join(f"  v{i + 1}: {link.replace('@', f'v{i}')}\n" for i in range(count))
    return f"{key}:\n  v0: 1\n{links}"


def axes(*sizes):
    return "variants:\n" + "".join(f"  a{i}: {list(range(n))}\n" for i, n in enumerate(sizes))


def doubling(operator):
    step = f"{{% set ns.s = ns.s {operator} ns.s %}}"
    return f"{{% set ns = namespace(s='ab') %}}{{% for i in range(64) %}}{step}{{% endfor %}}"


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
REFUSED = {
    "file": (template(body="// " + "x" * (1 << 20)), "larger than 1 MiB"),
    "brackets": (template("doc: " + "[" * 100_000), "nests more than 32 deep"),
    "dashes": (template("doc:\n" + "- " * 100_000), "nests more than 32 deep"),
    "values": (template("includes: [" + "a," * 400_000 + "]"), "more than 10,000 values"),
    "aliases": (template(LAUGHS), "more than 10,000 values"),
    "long aliases": (
        template(f"doc: &d {'x' * 100_000}\nincludes: [{'*d,' * 5000}]"),
        "more than 1,048,576 characters",
    ),
    "own alias": (template("defines: &d {<<: *d}"), "the alias *d is inside itself"),
    "length": (template("run_if: " + "n + " * 2000 + "1"), "longer than 4,096 characters"),
    "parentheses": (template(f"run_if: {'(' * 1000}1{')' * 1000}"), "more than 100 deep"),
    "signs": (template("run_if: n" + "-" * 4000 + "1"), "more than 100 deep"),
    "sum": (template("run_if: " + "n+" * 101 + "1"), "more than 100 deep"),
    "arguments": (template(f"run_if: min({'n,' * 1500})"), "more than 100 deep"),
    "names": (template(chain("constants", 2000, "{sim: @}")), "more than 100 deep"),
    "doubled names": (template(chain("let", 40, "@ + @")), "more than 2,000 terms"),
    "comparisons": (template(f"run_if: {'1<(' * 30}n{')<2' * 30}"), "more than 2,000 terms"),
    "variants": (template(axes(*[10] * 30)), "more than 4,096 variants"),
    "variants of cases": (template(axes(64, 64) + "cases: {a: {}, b: {}}"), "4,096 variants"),
    "cases": (template("cases:\n" + "".join(f"  c{i}:\n" for i in range(65))), "64 cases"),
    "loop": (template(body="{% for i in range(10 ** 30) %}{% endfor %}"), "1,000,000 times"),
    "nested loops": (
        template(body="{% for i in range(9999) %}{% for j in range(9999) %}{% endfor %}")
        + "{% endfor %}",
        "1,000,000 times",
    ),
    "loops over lists": (
        template(body="{% for i in 'a' * 9999 %}{% for j in 'a' * 9999 %}" + "{% endfor %}" * 2),
        "1,000,000 times",
    ),
    "calls": (
        template(
            body="{% macro m(n) %}{{ m(n - 1) + m(n - 1) if n else '' }}{% endmacro %}{{ m(40) }}"
        ),
        "200,000 times",
    ),
    "blocks": (template(body="{% for i in [1] %}" * 25 + "{% endfor %}" * 25), "nests too deeply"),
    "lines": (template(body="{% for i in range(999999) %};\n{% endfor %}"), "400,000 lines"),
    "lines of variants": (template(axes(32, 32), ";\n" * 1000), "400,000 lines"),
    "repetition": (template(body="{{ 'ab' * 10 ** 12 }}"), "more than 16 MiB"),
    "power": (template(body="{{ 9 ** (9 ** 99) }}"), "more than 65,536 bits"),
    "concatenation": (template(body=doubling("~")), "more than 16 MiB"),
    "addition": (template(body=doubling("+")), "more than 16 MiB"),
    "macro": (
        template(
            body="{% macro m(s) %}{{ s }}{{ s }}{% endmacro %}{{ m(m('a' * 8000000)) | length }}"
        ),
        "more than 16 MiB",
    ),
    "recursion": (
        template(body="{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"),
        "nests too deeply",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_past_a_limit(tmp_path, name):
    text, part = REFUSED[name]
    result = warpbuild("build", write_project(tmp_path, {"k": text}))
    assert result.status == 1
    assert "k.cu.j2" in result.err.splitlines()[0]
    assert part in result.err
    assert result.err.count(": error: ") == 1
    assert len(result.err) < 5000


def test_at_the_limits(tmp_path):
    keys = axes(32, 32) + "run_if: " + "n+" * 99 + "1"
    body = "{{ a0 * a1 + 2 ** 3 }}{{ '-' * 2 ~ ';' }}"
    project = load_project(write_project(tmp_path, {"k": template(keys, body)}, "sim32"))
    (unit,) = plan(project)
    assert len(unit.variants) == 1024
    assert f"\n{31 * 31 + 8}--;\n" in render([unit], project.root)[0].text


def test_a_file_without_end_is_not_read(tmp_path):
    os.mkfifo(write_project(tmp_path, {"k": template()}) / "templates/pipe.cu.j2")
    assert "not a plain file" in warpbuild("build", tmp_path).err


def soup(words):
    """Mostly the language's own tokens, so that examples get past the first check."""
    token = st.sampled_from([*words.split(), " ", " "])
    return st.lists(st.one_of(*[token] * 9, st.text(max_size=2)), max_size=12).map("".join)


def quoted(text):
    return '"' + "".join(f"\\U{ord(char):08x}" for char in text) + '"'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Takes a template as far as C++. It may be refused, but only with a place and a remedy."""
    folder = write_project(tmp_path_factory.mktemp("fuzz"), {"k": ""}, "sim64")

    def attempt(text):
        (folder / "templates/k.cu.j2").write_text(text)
        try:
            render([unit for unit in plan(load_project(folder)) if unit.variants], folder)
        except BuildError as error:
            assert all(problem.at and problem.remedy for problem in error.problems), error
            assert "k.cu.j2" in str(error).encode().decode()

    return attempt


@settings(max_examples=EXAMPLES)
@given(
    st.sampled_from(["", "in ", "out ", "scratch ", "in strided ", "out zeroed "]),
    st.sampled_from(["", "f32", "T", "u8", "bool", "f32[", "T[*", "i64[n, ", "T = "]),
    soup("[ ] ] , * = ( ) n m x y T 0 -1 1e999 0x nan // none true in f16 x_stride warp_size"),
)
def test_any_declaration(read, role, start, rest):
    read(template("variants: {T: [f32, f16]}", args=f"  x: {quoted(role + start + rest)}\n"))


ATOMS = "n y T c f32 0 1 -1 63 1.5 1e999 9223372036854775807 'a' true None ... warp_size case"
FORMS = (
    *("({}+{})", "({}//{})", "({}<<{})", "({}=={})", "({}<{})", "({} and {})", "({} if c else {})"),
    *("min({},{})", "aligned({},{})", "round_up({},{})", "sizeof({})", "log2({})", "given({})"),
    *("(-{})", "(not {})", "y_stride[{}]", "{}.name", "f'{{{}}}'", "[{}]", "(lambda:{})"),
)
EXPRESSIONS = st.recursive(
    st.sampled_from(ATOMS.split()),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=8,
)


@settings(max_examples=EXAMPLES)
@given(
    st.sampled_from(["run_if: @", "build_if: @", "let: {v: @}", "defines: {V: @}", "require: @"]),
    EXPRESSIONS | soup(ATOMS + " ( ) [ ] , . + - * // / < == not if else \\ # min"),
)
def test_any_expression(read, key, text):
    read(template(f"variants: {{T: [f32]}}\nconstants: {{c: 2}}\n{key.replace('@', quoted(text))}"))


@settings(max_examples=EXAMPLES)
@given(soup("doc: let: cases: a: a - [ ] { } , &a *a <<: ? | > \" ' !!null !x --- % \\U \\x ~ ("))
@example('doc: "\\UFFFFFFFF"')
@example('doc: "\\ud800"')
@example('extends: "\\0"')
@example("let: !!null a")
def test_any_yaml(read, text):
    read(template(text))


@settings(max_examples=EXAMPLES * 5)
@given(
    soup(
        "sm_ compute_ gfx sim: sim32 8 . 0 6 90 a f 942 90a :xnack :sramecc + - +PTX -real -virtual"
        " ; , : Ampere gfx110X-all RX 7900 XT H100 Radeon native all İ ٨"
    )
)
@example("gfx90a:")
@example("sim:" * 5000)
def test_any_list_of_targets(text):
    with contextlib.suppress(BuildError):
        targets = parse_targets([text])
        assert bool(targets) == bool(re.search(r"""[^\s,;"'\ufeff]""", text))
        assert parse_targets(target.spelling for target in targets) == targets
