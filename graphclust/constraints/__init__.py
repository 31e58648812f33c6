"""In: a method's labels, and what the user knows (sources, names, `same`, `different`).

Out: labels that keep every constraint.
"""
