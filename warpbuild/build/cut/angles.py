"""Reads template arguments, whose brackets look like comparisons."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .listing import WORD

__all__ = ["closing_angle", "whole_types"]

_IN_AN_EXPRESSION = (">", ",", ".", "&", "|")  # after braces that are no body
_NEVER_AFTER_THE_END = (",", "=", ">")


def closing_angle(words: Sequence[str], opening: int) -> int:
    """The index of the `>` that closes a `<`, or else of the last word before the next body."""
    depth, closings = 1, []
    for index in range(opening + 1, len(words)):
        word, following = words[index], words[index + 1 : index + 2] or [""]
        if word == ";" or (word == "{" and following[0] not in _IN_AN_EXPRESSION):
            break
        # After a number or a bracket, < compares.
        depth += (word == "<" and bool(WORD.match(words[index - 1]))) - (word == ">")
        if not depth:
            return index
        if word == ">" and following[0] not in _NEVER_AFTER_THE_END:
            closings.append((depth, index))
    # Some `<` was a comparison after all, as in `N < 4`.
    return min(closings, default=(0, opening))[1]


def whole_types(words: Sequence[str]) -> Iterator[str]:
    """The names in a list of types or parameters, but for those that only help to spell another."""
    index = 0
    while index < len(words):
        word = words[index]
        index += 1
        if WORD.match(word):
            if words[index : index + 1] == ["<"]:
                index = closing_angle(words, index) + 1
            if words[index : index + 1] != ["::"]:
                yield word
