"""Vector instructions for kernels, and with them a tile of a matrix product that stays in AVX-512 registers.

BLAS has no int8 product, and for small matrices spends half of its time on copying them. An intrinsic here
takes its arrays as addresses, and counts in words of four bytes.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core.cgutils import unpack_tuple
from numba.extending import intrinsic

ROWS, LANES = 8, 16
I32, I64, F32 = ir.IntType(32), ir.IntType(64), ir.FloatType()


@cache
def has(feature: str) -> bool:
    """Whether the processor has these instructions, and Numba compiles for this processor."""
    target = vars(numba.config)
    generic = target.get("CPU_NAME") or target.get("CPU_FEATURES") is not None or target.get("DISABLE_JIT")
    return not generic and bool(target.get("ENABLE_AVX", 1) and binding.get_host_cpu_features().get(feature))


class Emitter:
    """LLVM's instruction builder, with vectors of LANES words."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.builder, name)

    def at(self, address: Any, place: Any, kind: Any) -> Any:
        place = I64(place) if isinstance(place, int) else place
        return self.inttoptr(self.add(address, self.mul(place, I64(4))), kind.as_pointer())

    def word(self, address: Any, place: Any, kind: Any) -> Any:
        return self.load(self.at(address, place, kind), align=1)

    def vector(self, address: Any, place: Any, kind: Any) -> Any:
        return self.word(address, place, ir.VectorType(kind, LANES))

    def put(self, value: Any, address: Any, place: Any) -> None:
        self.store(value, self.at(address, place, value.type), align=1)

    def splat(self, value: Any, lanes: int = LANES) -> Any:
        first = self.insert_element(ir.VectorType(value.type, lanes)(None), value, I32(0))
        return self.shuffle_vector(first, first, ir.VectorType(I32, lanes)(None))

    def shuffled(self, a: Any, b: Any, places: Sequence[int]) -> Any:
        return self.shuffle_vector(a, b, ir.VectorType(I32, len(places))(list(places)))

    def named(self, name: str, result: Any, *arguments: Any) -> Any:
        """Call one of LLVM's own intrinsics."""
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.call(self.module.globals.get(name) or ir.Function(self.module, kind, name), arguments)

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        return self.named("llvm.fma.v16f32", a.type, a, b, c)

    def products(
        self, rows: list, step: Any, words: Any, panel: Any, stride: Any, starts: list[list]
    ) -> list[list]:
        """`starts`, plus the products of rows with a panel of `words` lines, each of as many vectors.

        A row's words lie `step` apart. Integer words are four bytes, unsigned in the panel.
        """
        word = starts[0][0].type.element
        before, loop, after = self.block, self.append_basic_block(), self.append_basic_block()
        self.branch(loop)
        self.position_at_end(loop)
        t, sums = self.phi(I64), [[self.phi(start.type) for start in row] for row in starts]
        line, results = self.mul(t, stride), []
        right = [self.vector(panel, self.add(line, I64(LANES * c)), word) for c in range(len(starts[0]))]
        for row, totals, firsts in zip(rows, sums, starts, strict=True):
            factor = self.splat(self.word(row, self.mul(t, step), word))
            results.append(
                [
                    self.fma(other, factor, total)
                    if word == F32
                    else self.named("llvm.x86.avx512.vpdpbusd.512", total.type, total, other, factor)
                    for other, total in zip(right, totals, strict=True)
                ]
            )
            for total, first, result in zip(totals, firsts, results[-1], strict=True):
                total.add_incoming(first, before)
                total.add_incoming(result, loop)
        t.add_incoming(I64(0), before)
        t.add_incoming(following := self.add(t, I64(1)), loop)
        self.cbranch(self.icmp_signed("<", following, words), loop, after)
        self.position_at_end(after)
        return results


def emitted(emit: Callable[..., Any]) -> Any:
    """An intrinsic from a function of an `Emitter` and 64-bit integers, which may return one more."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = zip(unpack_tuple(builder, arguments[0]), signature.args[0], strict=True)
        result = emit(
            Emitter(builder), *(context.cast(builder, value, kind, numba.int64) for value, kind in given)
        )
        return I64(0) if result is None else result

    def typed(_: Any, *given: Any) -> Any:
        return numba.int64(numba.types.StarArgTuple.from_types(given)), generate

    return intrinsic(typed)


@emitted
def prefetch(e: Emitter, address: Any) -> None:
    """Start to load the cache line at this address, which need not be valid."""
    e.named("llvm.prefetch.p0", ir.VoidType(), e.at(address, 0, ir.IntType(8)), I32(0), I32(3), I32(1))
