#!/bin/sh
# Install every extra and the test tools, then run the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
sh scripts/install.sh test
exec "${VENV:-.venv}/bin/python" -m pytest "$@"
