"""Finds where torch keeps the facts that every call needs of a tensor.

Asking torch for them costs a third of a launch. No offset is assumed: each is found by comparing
tensors that differ in just that fact. If any is not found, calls ask torch instead.
"""

from __future__ import annotations

import ctypes
import functools
import operator
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

_WORD = 8
_MOST_IMPL_BYTES = 256
_COUNTER_BYTES = 20
_STORAGE_BYTES = 64
_ORDINARY_KEYS = (
    *("CPU", "AutogradCPU", "AutocastCPU", "CUDA", "AutogradCUDA", "AutocastCUDA"),
    "ADInplaceOrView",
)
_THREAD_KEYS = "_ZN3c104impl26raw_local_dispatch_key_setE"
_SAMPLES = 4
_WRITES = 11  # unlike the number of references, which lies beside the version


def _word(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


def _only(offsets: Iterable[int], fits: Callable[[int], object]) -> int:
    (offset,) = filter(fits, offsets)
    return offset


def find_layout(torch: Any) -> tuple[object, ...] | None:
    """The fields of wb_torch_layout, in order."""
    found: list[tuple[object, ...]] = []

    def probe() -> None:
        with suppress(AttributeError, OSError, RuntimeError, StopIteration, TypeError, ValueError):
            found.append(_probe(torch))

    # torch's modes change what the probe relies on, and a new thread is in none of them.
    with suppress(RuntimeError):
        thread = threading.Thread(target=probe)
        thread.start()
        thread.join()
    return found[0] if found else None


def _probe(torch: Any) -> tuple[object, ...]:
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
    ordinary_keys = functools.reduce(operator.or_, (_key(torch, name) for name in _ORDINARY_KEYS))
    if not keys(negated) & ~ordinary_keys:
        raise ValueError("negation is not a dispatch key")

    sized = [torch.empty(size, dtype=torch.uint8, device="cpu") for size in (1234, 4321)]

    def in_storage(fact: Callable[[Any], int]) -> int:
        return _only(
            range(0, _STORAGE_BYTES, _WORD),
            lambda at: all(_word(t.untyped_storage()._cdata + at) == fact(t) for t in sized),
        )

    storage = _only(
        fields, lambda at: all(field(t, at) == t.untyped_storage()._cdata for t in sized)
    )
    capacity = in_storage(len)
    # An allocator's context may be the address too, so only a borrowed buffer tells them apart.
    sized.append(torch.frombuffer(bytearray(99), dtype=torch.uint8))
    data = in_storage(torch.Tensor.data_ptr)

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
    offsets = impl, key_set, autograd, counter, storage, version, data, capacity
    return *offsets, ordinary_keys, _library_of_thread_keys(torch), _THREAD_KEYS


def _key(torch: Any, name: str) -> int:
    return int(torch._C.DispatchKeySet(torch._C._dispatch_key_parse(name)).raw_repr())


def _library_of_thread_keys(torch: Any) -> int:
    """Tracers and modes switch a dispatch key on for their thread."""
    library = ctypes.CDLL(torch._C.__file__, os.RTLD_NOLOAD)
    included = ctypes.c_uint64.in_dll(library, _THREAD_KEYS)
    before = included.value
    with torch._C._IncludeDispatchKeyGuard(torch._C._dispatch_key_parse("Tracer")):
        if before or included.value != _key(torch, "Tracer"):
            raise ValueError("the thread's keys are elsewhere")
    return library._handle
