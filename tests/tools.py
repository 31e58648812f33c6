"""Programs outside Python that some tests need. Without them a test is skipped; in CI it fails."""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>graphclust</groupId><artifactId>tests</artifactId><version>0</version>
<dependencies><dependency>{}</dependency></dependencies></project>"""
ALONE = "<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>"
RESOLVE = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"


def missing(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def needs(program, found=True):
    """The program's path. `found` says whether what it needs in turn is there."""
    if not (shutil.which(program) and found):
        missing(f"needs {program}; .ci/run installs it")
    return shutil.which(program)


@functools.cache
def classpath(artifact, dependencies=True):
    """The jars of `group:name:version[:classifier]`, for `java -cp`. Maven downloads them only once."""
    tags = ("groupId", "artifactId", "version", "classifier")
    named = "".join(f"<{tag}>{part}</{tag}>" for tag, part in zip(tags, artifact.split(":"), strict=False))
    needs("java")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pom.xml").write_text(POM.format(named + ("" if dependencies else ALONE)))
        line = [needs("mvn"), "--batch-mode", "--quiet", RESOLVE, "-Dmdep.outputFile=classpath"]
        done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            missing(f"Maven could not resolve {artifact}:\n{done.stdout}")
        return Path(folder, "classpath").read_text()
