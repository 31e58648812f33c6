"""The examples in docstrings run as tests, each in an empty working directory."""

import pytest

collect_ignore_glob = ["*/conftest.py"]  # as modules with examples, their names would clash


@pytest.fixture(autouse=True)
def _doctest_directory(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
