"""Matrix products with AVX-512, a tile of the result at a time, which stays in vector registers.

BLAS has no int8 product, and spends half of a perceptron's time on copying its small layers.
"""

from functools import cache
from typing import Any

import numba
from llvmlite import binding, ir
from numba.extending import intrinsic

ROWS, LANES = 8, 16


@cache
def has(feature: str) -> bool:
    """Whether the processor has these instructions, and Numba compiles for this processor."""
    target = vars(numba.config)
    generic = target.get("CPU_NAME") or target.get("CPU_FEATURES") is not None or target.get("DISABLE_JIT")
    return not generic and bool(target.get("ENABLE_AVX", 1) and binding.get_host_cpu_features().get(feature))


def tile(columns: int, integers: bool) -> Any:
    """An intrinsic that multiplies up to ROWS rows by `columns` columns of a panel.

    It takes `left, height, words, panel, panel_stride, start, out, out_stride`. Arrays come as addresses,
    and lengths count 4-byte words. With `integers`, a word is four bytes, unsigned in the panel, and `start`
    has a term for each row. Otherwise a word is a float, `start` has each column's bias, and ReLU follows.
    """
    i32, i64 = ir.IntType(32), ir.IntType(64)
    word = i32 if integers else ir.FloatType()
    vector, parts = ir.VectorType(word, LANES), range(0, columns, LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        left, height, words, panel, panel_stride, start, out, out_stride = arguments
        name = "llvm.x86.avx512.vpdpbusd.512" if integers else "llvm.fma.v16f32"
        add_product = builder.module.globals.get(name) or ir.Function(
            builder.module, ir.FunctionType(vector, [vector] * 3), name
        )

        def at(address: Any, place: Any, kind: Any) -> Any:
            return builder.inttoptr(builder.add(address, builder.mul(place, i64(4))), kind.as_pointer())

        def load(address: Any, place: Any) -> Any:
            return builder.load(at(address, place, vector), align=4)

        def broadcast(address: Any, place: Any) -> Any:
            first = builder.insert_element(
                vector(None), builder.load(at(address, place, word), align=1), i32(0)
            )
            return builder.shuffle_vector(first, first, ir.VectorType(i32, LANES)(None))

        last = builder.sub(height, i64(1))  # rows past the end repeat the last one
        rows = [builder.select(builder.icmp_signed("<", i64(r), last), i64(r), last) for r in range(ROWS)]
        cells = [(r, c) for r in range(ROWS) for c in parts]
        starts = {(r, c): broadcast(start, rows[r]) if integers else load(start, i64(c)) for r, c in cells}
        before, loop, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(loop)
        builder.position_at_end(loop)
        t, sums = builder.phi(i64), {cell: builder.phi(vector) for cell in cells}
        line, results = builder.mul(t, panel_stride), {}
        right = {c: load(panel, builder.add(line, i64(c))) for c in parts}
        for r, row in enumerate(rows):
            factor = broadcast(left, builder.add(builder.mul(row, words), t))
            for c in parts:
                terms = [sums[r, c], right[c], factor] if integers else [right[c], factor, sums[r, c]]
                results[r, c] = builder.call(add_product, terms)
                sums[r, c].add_incoming(starts[r, c], before)
                sums[r, c].add_incoming(results[r, c], loop)
        t.add_incoming(i64(0), before)
        t.add_incoming(following := builder.add(t, i64(1)), loop)
        builder.cbranch(builder.icmp_signed("<", following, words), loop, after)
        builder.position_at_end(after)
        for (r, c), total in results.items():
            if not integers:
                total = builder.select(builder.fcmp_ordered(">", total, vector(None)), total, vector(None))
            builder.store(
                total, at(out, builder.add(builder.mul(rows[r], out_stride), i64(c)), vector), align=4
            )

    def typed(_: Any, a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, g: Any, h: Any) -> Any:
        return numba.void(*[numba.int64] * 8), generate

    return intrinsic(typed)
