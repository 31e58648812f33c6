"""What the export and report tests share."""

from dataclasses import replace

import numpy as np

import graphclust
from graphclust import readers

AWKWARD = [
    "<&\"'>",
    "a\x01b\x1f",
    "😀",
    "</script><b>",
    "=1+1",
    "-5",
    "007",
    "NA",
    "1e5",
    " a\tb\nc\r ",
    "@x",
]
AWKWARD += ["'=1", "_x0001_", "]]>", "{{script}}", "+a", "a,b;c"]


def clustered(source, labels, names=None, **options):
    """A result with the given labels, so that these tests depend on no method's answer."""
    result = graphclust.cluster(readers.read(source, **options), method="threshold")
    return replace(result, labels=np.asarray(labels, np.int64), names=names or {})
