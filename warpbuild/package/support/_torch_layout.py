"""Finds where torch keeps the three facts that every call needs of a tensor.

Asking torch for them costs a third of a launch. No offset is assumed: each is found by comparing
tensors that differ in just that fact. If any is not found, calls ask torch instead.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

_WORD = 8
_MOST_IMPL_BYTES = 256
_COUNTER_BYTES = 20
_SAMPLES = 4
_WRITES = 11  # unlike the number of references, which lies beside the version


def _word(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


def _only(offsets: Iterable[int], fits: Callable[[int], object]) -> int:
    (offset,) = filter(fits, offsets)
    return offset


def find_layout(torch: Any) -> tuple[int, ...] | None:
    """The fields of wb_torch_layout, in order."""
    found: list[tuple[int, ...]] = []

    def probe() -> None:
        with suppress(AttributeError, RuntimeError, StopIteration, TypeError, ValueError):
            found.append(_probe(torch))

    # torch's modes change what the probe relies on, and a new thread is in none of them.
    with suppress(RuntimeError):
        thread = threading.Thread(target=probe)
        thread.start()
        thread.join()
    return found[0] if found else None


def _probe(torch: Any) -> tuple[int, ...]:
    def field(tensor: Any, offset: int) -> int:
        return _word(tensor._cdata + offset)

    def keys(tensor: Any) -> int:
        return int(torch._C._dispatch_keys(tensor).raw_repr())

    plain = torch.empty(1, device="cpu")
    if type(plain) is not torch.Tensor:
        raise TypeError("a mode is replacing tensors")
    in_object = range(0, torch.Tensor.__basicsize__, _WORD)
    impl = _only(in_object, lambda at: _word(id(plain) + at) == plain._cdata)

    negated = plain.data
    torch._C._set_neg(negated, True)
    # The keys come last, so the searches below stay within the object.
    words = range(0, _MOST_IMPL_BYTES, _WORD)
    key_set = next(at for at in words if all(field(t, at) == keys(t) for t in (plain, negated)))
    fields = range(0, key_set, _WORD)
    negative_bits = keys(plain) ^ keys(negated)
    if not negative_bits & keys(negated):
        raise ValueError("negation is not a dispatch key")

    tracked = plain.data
    before = {at: field(tracked, at) for at in fields}
    tracked.requires_grad_()
    autograd = _only(fields, lambda at: not before[at] and field(tracked, at))

    # detach() shares the storage and the version counter, and `data` only the storage.
    # With just one of each, stale padding would sometimes pass for the counter.
    sharing = [plain, *(plain.detach() for _ in range(_SAMPLES))]
    apart = [plain, *(plain.data for _ in range(_SAMPLES))]

    def distinct(tensors: list[Any], at: int) -> int:
        return len({field(tensor, at) for tensor in tensors} - {0})

    counter = _only(
        fields, lambda at: distinct(sharing, at) == 1 and distinct(apart, at) == len(apart)
    )
    for _ in range(_WRITES):
        torch._C._increment_version((plain,))
    # Otherwise `address` might be anything.
    if not all(tensor._version == _WRITES for tensor in sharing):
        raise ValueError("detach() does not share the version counter")
    address = field(plain, counter)
    version = _only(
        range(0, _COUNTER_BYTES, 4),
        lambda at: ctypes.c_uint32.from_address(address + at).value == _WRITES,
    )
    return impl, key_set, negative_bits, autograd, counter, version
