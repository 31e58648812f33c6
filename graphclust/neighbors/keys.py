"""One query's best candidates as a falling row of int64 keys: a squared distance's bits, then the candidate.

A key goes in with a few vector instructions and no branch. Keys are totally ordered, so the outcome does
not depend on the order in which they come, or on the thread.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from ..kernels.tiles import I32, I64, Emitter, emitted
from ..parallel import kernel, map_blocks

GROUP = 8  # keys in one vector
# What a row keeps: the best keys; the best of candidates that may come twice; or, behind its limit and its
# count, all keys within that limit as they come, until it is full. That is quicker for hundreds.
BEST, DISTINCT, ALL = range(3)
_PADDING = np.iinfo(np.int64).min  # behind a row's last key, up to a whole vector
_KEYS = ir.VectorType(I64, GROUP)


def empty(rows: int, size: int, within: np.ndarray | None) -> np.ndarray:
    """Rows that take `size` keys each, of the squared distances `within` (rows,) at most."""
    width = size + -size % GROUP
    memory = np.empty(rows * width + GROUP, np.int64)
    keys = memory[-memory.ctypes.data % 64 // 8 :][: rows * width].reshape(rows, width)
    bits = np.broadcast_to(np.asarray(np.inf if within is None else within, np.float32), rows).view(np.int32)

    def block(a: int, b: int) -> None:
        keys[a:b, :size], keys[a:b, size:] = bits[a:b, None].astype(np.int64) << 32 | 0xFFFFFFFF, _PADDING

    map_blocks(block, rows, 1 << 16)
    return keys


@emitted
def _insert(e: Emitter, row: Any, groups: Any, key: Any) -> None:
    """Each key becomes the larger of its successor, and of the smaller of itself and the new one."""
    new, last = e.splat(key, GROUP), e.sub(groups, I64(1))
    before, loop, after = e.block, e.append_basic_block(), e.append_basic_block()
    e.branch(loop)
    e.position_at_end(loop)
    group = e.phi(I64)
    more, place = e.icmp_signed("<", group, last), e.mul(group, I64(2 * GROUP))
    old, following = (
        e.word(row, place, _KEYS),
        e.word(row, e.select(more, e.add(place, I64(2 * GROUP)), place), _KEYS),
    )
    successors = e.shuffled(old, e.select(more, following, _KEYS([_PADDING] * GROUP)), range(1, GROUP + 1))
    e.put(
        e.named("llvm.smax.v8i64", _KEYS, successors, e.named("llvm.smin.v8i64", _KEYS, old, new)), row, place
    )
    group.add_incoming(I64(0), before)
    group.add_incoming(e.add(group, I64(1)), loop)
    e.cbranch(more, loop, after)
    e.position_at_end(after)


@emitted
def _take(e: Emitter, lock: Any) -> Any:
    return e.zext(e.atomic_rmw("xchg", e.at(lock, 0, ir.IntType(8)), ir.IntType(8)(1), "acquire"), I64)


@emitted
def _give_back(e: Emitter, lock: Any) -> None:
    e.store_atomic(ir.IntType(8)(0), e.at(lock, 0, ir.IntType(8)), "release", 1)


@emitted
def lowest_bit(e: Emitter, bits: Any) -> Any:
    return e.cttz(bits, ir.IntType(1)(0))


@emitted
def _has(e: Emitter, row: Any, key: Any) -> Any:
    """Whether one vector of keys has this one's candidate."""
    candidates = e.trunc(e.xor(e.word(row, 0, _KEYS), e.splat(key, GROUP)), ir.VectorType(I32, GROUP))
    real = e.icmp_signed("!=", e.word(row, 0, _KEYS), _KEYS([_PADDING] * GROUP))
    return e.zext(
        e.bitcast(e.and_(e.icmp_signed("==", candidates, candidates.type(None)), real), ir.IntType(GROUP)),
        I64,
    )


@emitted
def _get(e: Emitter, address: Any) -> Any:
    return e.word(address, 0, I64)


@emitted
def _set(e: Emitter, address: Any, value: Any) -> None:
    e.put(value, address, 0)


@kernel
def push(row: int, groups: int, key: int, lock: int, rule: int) -> int:
    """Put a key in the row at this address, and return the key that a later one must be below.

    Threads that share the row share a `lock` byte; else that address is 0.
    """
    while lock and _take(lock):
        pass
    if rule == ALL:
        filled = _get(row + 8)
        if filled < GROUP * groups:
            _set(row + 8 * filled, key)
            _set(row + 8, filled + 1)
    else:
        for group in range(groups if rule == DISTINCT else 0):
            key |= 0x7FFFFFFF << 32 if _has(row + 8 * GROUP * group, key) else 0
        _insert(row, groups, key)
    limit = _get(row)
    if lock:
        _give_back(lock)
    return limit
