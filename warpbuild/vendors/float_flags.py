"""Confines clang's fast-math flags to the user's own code.

As flags they would also loosen the device header, whose math functions depend on the order of each
rounding, and on infinities and NaNs. So they become pragmas, which wb/device.h states at its end.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

__all__ = ["with_float_pragmas"]

_PRAGMAS = {
    r"-Ofast|-ffp-model=(?:fast|aggressive)|-(?:f|cl-)(?:fast(?:-relaxed)?-math|unsafe-math-\w+)": (
        "reassociate(on) reciprocal(on) contract(fast)"
    ),
    r"-fno-(?:fast-math|unsafe-math-optimizations)": "reassociate(off) reciprocal(off)",
    r"-fassociative-math": "reassociate(on)",
    r"-fno-associative-math": "reassociate(off)",
    r"-freciprocal-math": "reciprocal(on)",
    r"-fno-reciprocal-math": "reciprocal(off)",
    r"-ffp-contract=(on|off|fast)(?:-honor-pragmas)?": r"contract(\1)",
    # These only permit a shortcut, and have no pragma. NVIDIA's --use_fast_math keeps NaNs too.
    r"-(?:f|cl-)(?:finite-math-only|no-signed-zeros|no-honor-\w+|approx-func)"
    r"|-fno-hip-fp32-correctly-rounded-divide-sqrt": "",
}


def with_float_pragmas(flags: Iterable[str]) -> list[str]:
    kept, pragmas = [], []
    for flag in flags:
        found = [
            m.expand(text) for form, text in _PRAGMAS.items() if (m := re.fullmatch(form, flag))
        ]
        kept += [] if found else [flag]
        pragmas += [f'_Pragma("clang fp {text}")' for text in found if text]
    return [*kept, f"-DWB_FLOAT_PRAGMAS={' '.join(pragmas)}"] if pragmas else kept
