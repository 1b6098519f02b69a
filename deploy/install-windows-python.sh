#!/usr/bin/env bash
# Usage: install-windows-python.sh FOLDER REQUIREMENT
# Installs Windows Python in a new folder, and tradesieve in it. FOLDER/python then runs it.
# Needs Wine, micromamba and binutils.
set -euo pipefail

folder=$(realpath --canonicalize-missing "$1")
micromamba create --yes --quiet --prefix "$folder/windows" --platform win-64 \
  --override-channels --channel conda-forge python=3.11
rm -rf "${folder:?}/windows/lib" # pip in Linux's layout; Wine could take the folder for Lib

# pydantic needs this library, and Wine 8 lacks it.
printf 'EXPORTS\nProcessPrng=advapi32.SystemFunction036\n' >"$folder/prng.def"
ld -m i386pep --shared -e 0 -o "$folder/windows/bcryptprimitives.dll" "$folder/prng.def"

install "$(dirname "$0")/wine-python.sh" "$folder/python"
{
  "$folder/python" -m ensurepip >/dev/null
  "$folder/python" -m pip install --quiet --no-warn-script-location "$2"
} </dev/null 2>&1 | cat
