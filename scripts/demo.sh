#!/bin/sh
# Install the core alone, then run the demo. Its files go to graphclust-demo/ in the checkout.
set -eu
cd "$(dirname "$0")/.."
sh scripts/install.sh
exec "${VENV:-.venv}/bin/graphclust" demo "$@"
