"""Checks and times the candidates of one call, against what the untuned kernel gives."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..authoring import timing
from ..base.errors import fail
from ..testing.calls import Call
from ..testing.compare import Comparison, Result, sampling_step
from ..testing.gpu import Gpu
from ..testing.hints import Hints, written_tensors
from ..testing.library import Library

__all__ = ["Trial"]

_FILL = 0x7F  # huge or NaN in every dtype, so that an element which is not written shows
_MISSED_BY_ROUNDING = 0.02  # the share of small updates that another order of additions may lose


class Trial:
    """Tensors are compared on the GPU, since fetching them would take longer than the timing."""

    def __init__(self, call: Call, hints: Hints, library: Library, gpu: Gpu) -> None:
        self._gpu, self._torch = gpu, gpu.torch
        self._staged = staged = timing.Staged(call, hints, library, gpu)
        written = [name for name in written_tensors(call.kernel) if name in staged.tensors]
        compared = [name for name in written if name not in hints.depends_on_order]
        with staged.blaming_the_shape():
            self.untuned = staged.plan()
            self._run(None)
            self._expected = {name: staged.tensors[name].clone() for name in compared}
        self._inputs = {name: one for name, one in staged.originals.items() if name not in written}
        self._allowances = {name: self._allowance(name, hints) for name in compared}
        if not any(map(self._has_results, compared)):
            cause = f"{call} writes nothing by which a candidate could be checked"
            remedy = "Give it `inputs` with finite results, and an output that no order changes."
            raise fail(cause, hints.definition("shapes"), remedy)

    def first_with(self, words: str) -> str | None:
        """The label of the variant that `use(variant=words)` gives this call, if that can run."""
        try:
            return self._staged.plan(words)
        except (ValueError, RuntimeError):
            return None

    def fault(self, label: str) -> str:
        """Empty if its results are right. After any other answer, the tensors may be spoilt."""
        self._run(label)
        tensors = self._staged.tensors
        for name, original in self._inputs.items():
            if not self._torch.equal(self._bytes(tensors[name]), self._bytes(original)):
                return f"it writes to the input '{name}'"
        for name, expected in self._expected.items():
            if difference := self._difference(name, tensors[name], expected):
                return difference
        return ""

    def seconds(self, labels: Sequence[str], runs: int) -> list[float]:
        steps = [functools.partial(self._staged.run, label) for label in labels]
        return timing.median_seconds(self._gpu, steps, self._staged.restore, runs)

    def _run(self, label: str | None) -> None:
        for name, tensor in self._staged.tensors.items():
            if name not in self._staged.originals:
                self._bytes(tensor).fill_(_FILL)
        self._staged.restore()
        self._staged.run(label)
        self._torch.cuda.synchronize()

    def _bytes(self, tensor: Any) -> Any:
        return tensor.reshape(-1).view(self._torch.uint8)

    def _numbers(self, tensor: Any) -> Any:
        is_narrow = tensor.is_floating_point() and tensor.itemsize < 8
        return tensor.reshape(-1).float() if is_narrow else tensor.reshape(-1).double()

    def _unequal(self, a: Any, b: Any) -> Any:
        """For each element, in its bits."""
        same_size = getattr(self._torch, f"int{8 * a.itemsize}")
        return a.reshape(-1).view(same_size) != b.reshape(-1).view(same_size)

    def _has_results(self, name: str) -> bool:
        tensor, original = self._expected[name], self._staged.originals.get(name)
        is_written = (
            self._bytes(tensor) != (_FILL if original is None else self._bytes(original))
        ).any()
        return bool(is_written and self._numbers(tensor).isfinite().any())

    def _allowance(self, name: str, hints: Hints) -> tuple[float, float]:
        """By the output's own dtype: candidates differ in their order, and not in precision."""
        data, expected = self._staged.data, self._expected[name]
        dtype = next(slot.dtype for slot in data.call.slots or () if slot.tensor.name == name)
        own = hints if hints.tolerance is not None else replace(hints, tolerance=dtype.tolerance)
        sample = self._gpu.array(expected.reshape(-1)[:: sampling_step(expected.numel())])
        result = Result("", {name: sample}, _FILL)
        return Comparison(data, own).allowance(name, result, max(1, expected.numel()))

    def _difference(self, name: str, actual: Any, expected: Any) -> str:
        if self._torch.equal(self._bytes(actual), self._bytes(expected)):
            return ""
        if (original := self._staged.originals.get(name)) is not None:
            # An optimiser's whole update may be smaller than the error that is allowed.
            updated = self._unequal(expected, original)
            missed = int((updated & ~self._unequal(actual, original)).sum())
            if missed > _MISSED_BY_ROUNDING * (count := int(updated.sum())):
                return f"it skips {missed} of the {count} updates of '{name}'"
        relative, absolute = self._allowances[name]
        if relative or absolute:
            a, b = self._numbers(actual), self._numbers(expected)
            differs = ~self._torch.isclose(a, b, relative, absolute, equal_nan=True)
        else:
            differs = self._unequal(actual, expected)
        if not (count := int(differs.sum())):
            return ""
        first = int(differs.byte().argmax())
        one, other = (self._numbers(t.reshape(-1)[first]).item() for t in (actual, expected))
        return (
            f"element {first} of '{name}' is {one:.9g}, and {other:.9g} when untuned "
            f"({count} of {differs.numel()} differ)"
        )
