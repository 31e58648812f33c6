#!/bin/sh
# Install graphclust, with the tested versions of its dependencies, into $VENV (default .venv).
# Usage: install.sh [EXTRAS], for example `install.sh danet,plot`. $PYTHON names the interpreter.
set -eu
cd "$(dirname "$0")/.."
VENV=${VENV:-.venv}
[ -x "$VENV/bin/pip" ] || "${PYTHON:-python3}" -m venv "$VENV"
echo "Installing into $VENV; the first time takes a minute or more." >&2
"$VENV/bin/python" -m pip install --quiet --disable-pip-version-check -c constraints.txt -e ".${1:+[$1]}"
# An editable install leaves the sources uncompiled, and the first runs would pay for that.
"$VENV/bin/python" -m compileall -q graphclust plugins
