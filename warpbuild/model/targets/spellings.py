"""Lists of targets as other tools spell them: separators, products, and names for groups."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...base.errors import Text, fail
from .products import PRODUCTS

__all__ = ["GROUPS", "expand_group", "product_processor", "split_targets", "split_words"]

_BRANDS = re.compile(r"(?:nvidia|geforce|tesla|amd|instinct|radeon(?!vii)|pro)*")
# What drivers print after a product's name. None of it changes the processor.
_DETAIL = re.compile(r"\d+gb|hbm\d?e?|sxm\d?|pcie|nvl|oam|super|laptop|gpu|generation|graphics")
_MOST_WORDS_IN_A_PRODUCT = 7

# As PyTorch's extension builder expands them.
_GENERATIONS = {
    "maxwell": "5.0 5.2+ptx",
    "maxwell+tegra": "5.3",
    "pascal": "6.0 6.1+ptx",
    "volta": "7.0+ptx",
    "volta+tegra": "7.2",
    "turing": "7.5+ptx",
    "ampere": "8.0 8.6+ptx",
    "ampere+tegra": "8.7",
    "ada": "8.9+ptx",
    "hopper": "9.0+ptx",
    "blackwell": "10.0 10.3 12.0 12.1+ptx",
    "blackwell+tegra": "11.0",
    "rubin": "10.7+ptx",
}
# TheRock's families: each series' members, by the kind of GPU.
_SERIES = {
    "gfx900": {"dgpu": "900"},
    "gfx906": {"dgpu": "906"},
    "gfx908": {"dcgpu": "908"},
    "gfx90a": {"dcgpu": "90a"},
    "gfx90c": {"igpu": "90c"},
    "gfx94x": {"dcgpu": "942"},
    "gfx950": {"dcgpu": "950"},
    "gfx101x": {"dgpu": "1010 1011 1012"},
    "gfx103x": {"dgpu": "1030 1031 1032 1034", "igpu": "1033 1035 1036"},
    "gfx110x": {"dgpu": "1100 1101 1102", "igpu": "1103"},
    "gfx115x": {"igpu": "1150 1151 1152 1153"},
    "gfx120x": {"dgpu": "1200 1201"},
    "gfx125x": {"dcgpu": "1250"},
}


def _families() -> dict[str, list[str]]:
    families: dict[str, list[str]] = {}
    for series, kinds in _SERIES.items():
        for kind, numbers in kinds.items():
            for family in (f"{series}-{kind}", f"{series}-all", f"{kind}-all"):
                families.setdefault(family, []).extend(f"gfx{n}" for n in numbers.split())
    return families


GROUPS = {name: members.split() for name, members in _GENERATIONS.items()} | _families()


def split_words(texts: Iterable[str]) -> list[str]:
    """Also takes `targets: sm_90, gfx942`, which YAML reads as one value."""
    return [Text(word, text) for text in texts for word in re.findall(r"[^\s,;]+", text)]


def split_targets(texts: Iterable[str]) -> list[str]:
    """Splits as `split_words` does, but keeps a product such as `RX 7900 XTX` whole."""
    found: list[str] = []
    for text in texts:
        for entry in re.split(r"""[,;"'\ufeff]""", text):  # quotes survive many a CI setting
            words, start = entry.split(), 0
            while start < len(words):
                ends = range(min(len(words), start + _MOST_WORDS_IN_A_PRODUCT), start + 1, -1)
                products = (end for end in ends if _names_product(" ".join(words[start:end])))
                end = next(products, start + 1)
                found.append(Text(" ".join(words[start:end]), text))
                start = end
    return found


def _names_product(text: str) -> bool:
    return bool(product_processor(text.lower().removeprefix("sim:").removesuffix("+ptx")))


def product_processor(name: str) -> str | None:
    words = re.split(r"[\s_-]", name.lower())
    while words and _DETAIL.fullmatch(words[-1]):
        words.pop()
    return PRODUCTS.get(_BRANDS.sub("", "".join(words), count=1))


def expand_group(word: str) -> list[str]:
    """The members of a generation or a family; any other word stands for itself."""
    name = word.lower()
    if name in ("all", "all-major"):
        remedy = "List the targets, or use a group such as Ampere, dcgpu-all or gfx110X-all."
        raise fail(f"'{word}' has a meaning only alone, in CMAKE_CUDA_ARCHITECTURES", word, remedy)
    if name.removesuffix("+ptx") in _GENERATIONS and name not in GROUPS:
        *older, newest = GROUPS[name.removesuffix("+ptx")]
        return [Text(member, word) for member in (*older, newest.removesuffix("+ptx") + "+ptx")]
    return [Text(member, word) for member in GROUPS.get(name, [word])]
