"""Writes verdicts as JUnit XML, which most CI systems can show."""

from __future__ import annotations

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .verdict import Verdict

__all__ = ["junit_xml"]

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(library: str, verdicts: Sequence[Verdict]) -> str:
    """An unproven kernel is a failure there too, of a type of its own."""
    totals = {
        "tests": str(len(verdicts)),
        "failures": str(sum(verdict.status != "passed" for verdict in verdicts)),
        "errors": "0",
        "time": f"{sum(verdict.seconds for verdict in verdicts):.3f}",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", {"name": library, **totals})
    for verdict in verdicts:
        seconds = f"{verdict.seconds:.3f}"
        case = SubElement(suite, "testcase", classname=library, name=verdict.kernel, time=seconds)
        if verdict.status != "passed":
            message = verdict.problems[0].cause
            failure = SubElement(case, "failure", type=verdict.status, message=message)
            failure.text = "\n".join(map(str, verdict.problems))
        SubElement(case, "system-out").text = verdict.report
    indent(root)
    text = _NOT_IN_XML.sub("\ufffd", tostring(root, "unicode"))
    # In ASCII, so that it is right in any locale.
    return f'<?xml version="1.0"?>\n{text.encode("ascii", "xmlcharrefreplace").decode()}'
