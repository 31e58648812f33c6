"""The examples in docstrings run as tests, each in an empty working directory."""

import pytest

collect_ignore = ["tests/conftest.py"]  # as a module with examples, its name would clash with this one's


@pytest.fixture(autouse=True)
def _doctest_directory(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
