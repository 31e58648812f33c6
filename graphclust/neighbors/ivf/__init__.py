"""The IVF (inverted-file) index, which users choose as the engine `partitioned`.

In: points in random order. Out: each point's k nearest others, at a recall of at least 0.95.
"""
