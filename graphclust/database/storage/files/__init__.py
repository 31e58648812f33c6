"""In: patches and whole new files. Out: a checked file to read.

The lock, the log and the checksums, which make a commit atomic and damage visible.
"""
