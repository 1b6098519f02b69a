#!/usr/bin/env bash
# Usage: install.sh FOLDER REQUIREMENT
# Installs tradesieve in a new virtual environment. The command is then FOLDER/bin/tradesieve.
set -euo pipefail

python3 -m venv "$1"
"$1/bin/pip" install --quiet "$2"
