"""In: a network, with its weights and directions.

Out: candidate partitions at falling resolutions, and the features by which `communities` chooses among them.
"""
