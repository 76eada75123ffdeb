"""Each rule reports the marked lines of its cases, and no others."""

import pytest
from checking import assert_as_marked, findings
from projects import REPOSITORY
from rule_cases import CASES

from warpbuild.check.findings import RULES


@pytest.mark.parametrize("title", CASES)
def test_case(tmp_path, title):
    assert_as_marked(tmp_path, {"case.cu": CASES[title]})


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_has_cases_of_both_kinds_and_an_entry(rule):
    own = [text for title, text in CASES.items() if title.startswith(f"{rule}:")]
    assert any(f"//! {rule}" in text for text in own)
    assert any("//!" not in text for text in own)
    assert f"### {rule}\n" in (REPOSITORY / "docs/reference/check.md").read_text()


def test_a_misspelt_processor_is_among_the_wrong_cards(tmp_path):
    (tmp_path / "case.cu").write_text(CASES["incomplete-arch-guard: a misspelt processor"])
    (found,) = findings(tmp_path)
    assert "gfx90a" in found["cards"]
    assert "gfx942" not in found["cards"]
