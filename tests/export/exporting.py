"""What the export and report tests share."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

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


def needs(program, found=True):
    """The program's path. Without it, or what it needs, the test is skipped; in CI it fails."""
    if not (shutil.which(program) and found):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            f"needs {program}; see docs/export.md"
        )
    return shutil.which(program)


def clustered(source, labels, names=None, **options):
    """A result with the given labels, so that these tests depend on no method's answer."""
    result = graphclust.cluster(readers.read(source, **options), method="threshold")
    return replace(result, labels=np.asarray(labels, np.int64), names=names or {})
