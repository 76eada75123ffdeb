"""What names mean: those of the vendors and their libraries, and those that people choose."""

from __future__ import annotations

import functools
import re

from .grammar import word_set
from .passes import WAVEFRONT_MACROS

__all__ = [
    "BALLOTS",
    "JOINS_LANES",
    "LANE_IDS",
    "LIBRARY_WIDTHS",
    "NARROW_BIT_FUNCTIONS",
    "NARROW_TYPES",
    "SHUFFLE",
    "TAKES_MASK",
    "WARP_COLLECTIVES",
    "WIDTH_ATTRIBUTES",
    "WIDTH_FUNCTIONS",
    "is_seed",
    "names_bound",
    "names_derived",
    "names_lane_or_warp",
    "names_width",
    "speaks_of_warps",
]

# Constants that differ by target, for when their own headers are not among the project's.
LIBRARY_WIDTHS = frozenset(WAVEFRONT_MACROS) | word_set("""
    C10_WARP_SIZE WB_WARP_SIZE HIPCUB_DEVICE_WARP_THREADS HIPCUB_WARP_THREADS ROCPRIM_WAVEFRONT_SIZE
""")
WIDTH_FUNCTIONS = word_set("""
    rocprim::warp_size rocprim::device_warp_size wavefront::size ck::get_warp_size
    ck_tile::get_warp_size
""")
WIDTH_ATTRIBUTES = word_set("hipDeviceAttributeWarpSize cudaDevAttrWarpSize")
BALLOTS = word_set("""
    __ballot __ballot64 __ballot_sync __activemask __match_any __match_any_sync __match_all
    __match_all_sync __builtin_amdgcn_ballot_w64 __builtin_amdgcn_read_exec __lanemask_lt
    __lanemask_le __lanemask_gt __lanemask_ge __lanemask_eq wb::ballot wb::lanes_below WARP_BALLOT
""")
JOINS_LANES = word_set("""
    __any __all __any_sync __all_sync __syncwarp __builtin_amdgcn_wave_barrier
    __builtin_amdgcn_ds_bpermute __builtin_amdgcn_ds_permute __hip_move_dpp
    __builtin_amdgcn_mov_dpp __builtin_amdgcn_update_dpp
""")
LANE_IDS = frozenset(("__lane_id", "wb::lane_id", "rocprim::lane_id", "hipcub::LaneId"))
# Each with how many arguments come before its width.
WARP_COLLECTIVES = dict.fromkeys(("wb::warp_sum", "wb::warp_max", "wb::warp_min"), 1)
WARP_COLLECTIVES |= {"wb::warp_reduce": 2, "wb::warp_scan": 2, "wb::warp_exclusive_scan": 3}
NARROW_BIT_FUNCTIONS = word_set("""
    __popc __ffs __clz __brev __builtin_popcount __builtin_ffs __builtin_clz __builtin_ctz
""")
SHUFFLE = re.compile(
    r"(?:__shfl|wb::shfl|WARP_SHFL|rocprim::warp_shuffle|__builtin_amdgcn_readlane)"
    r"(?:_(up|down|xor|UP|DOWN|XOR))?(_sync)?"
)
TAKES_MASK = re.compile(r"__syncwarp|__(?:shfl\w*|ballot|any|all|uni|match_a\w+|reduce_\w+)_sync")
NARROW_TYPES = re.compile(
    r"(?:(?:un)?signed(?: (?:int|short|char))?|int|uint|short"
    r"|[ui](?:16|32)|u?int(?:8|16|32)(?:_t)?)"
)

_UNIT = r"(?:warp|wave|wavefront|wave front|wf|simd|subgroup|sub group)"
_SAYS_WIDTH = re.compile(
    rf"(?:\w+ )*(?:{_UNIT} ?(?:size|sz|width|threads|lanes|len)(?: (?:gpu|hip|amd|rocm|internal))?"
    rf"|(?:threads|lanes) (?:per|in) {_UNIT}|(?:size|width) of {_UNIT})"
    rf"|(?:k )?(?:{_UNIT}|(?:num |n )?lanes|lane count)|\w+ (?:wave|wavefront)"
)
_NOT_HARDWARE = frozenset(
    ("logical", "virtual", "emulated", "sub", "half", "tile", "per", "num", "n", "log", "log2")
)
_BOUNDS = frozenset(("max", "maximum", "min", "minimum", "upper", "lower", "bound", "largest"))
_SEEDS = word_set("""
    __lane_id __builtin_amdgcn_wavefrontsize wb LaneId WarpReduce WarpScan warp_sort warp_shuffle
    warp_shuffle_up warp_shuffle_down warp_shuffle_xor
""") | {
    name.rpartition("::")[2]
    for name in (*LIBRARY_WIDTHS, *WIDTH_ATTRIBUTES, *BALLOTS, *WARP_COLLECTIVES, *JOINS_LANES)
}
_HINT = re.compile(r"warp|wave|lane|shfl|_sync|simd|group|wf", re.IGNORECASE)


@functools.lru_cache(8192)
def _words_of(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*", name))


@functools.lru_cache(8192)
def names_width(name: str) -> bool:
    """WARP_SIZE, kThreadsPerWave; but not LOGICAL_WARP_SIZE, kWarpsPerBlock or kRowsPerWave."""
    words = _words_of(name)
    spelled = " ".join(words)
    rest = re.sub(rf"(?:threads|lanes) per {_UNIT}|(?:num|n) lanes|sub group", "", spelled)
    return bool(_SAYS_WIDTH.fullmatch(spelled)) and _NOT_HARDWARE.isdisjoint(rest.split())


def names_bound(name: str) -> bool:
    return not _BOUNDS.isdisjoint(_words_of(name))


def speaks_of_warps(name: str) -> bool:
    return bool(re.search("warp|wave|(?<!p)lane", name, re.IGNORECASE))


def names_derived(name: str) -> bool:
    """A width's logarithm, or a mask of lane numbers."""
    return bool(re.search("log|shift|bits|mask", name, re.IGNORECASE))


def names_lane_or_warp(name: str) -> bool:
    return speaks_of_warps(name) or name.lower() in ("wid", "lid")


def is_seed(word: str) -> bool:
    """Whether code that has this word could have any of the bugs, with no more definitions."""
    if word in _SEEDS or not _HINT.search(word):
        return word in _SEEDS
    is_derived = speaks_of_warps(word) and names_derived(word)
    return names_width(word) or is_derived or bool(SHUFFLE.match(word) or TAKES_MASK.match(word))
