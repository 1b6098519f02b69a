#!/usr/bin/env bash
# Runs the Windows Python that lies beside this script. Under Wine 8 its standard streams must be
# pipes, a terminal or /dev/null: with a file it fails to start.
set -eu

here=$(dirname "$(realpath "$0")")
export WINEPREFIX=${WINEPREFIX:-$here/prefix} WINEDEBUG=${WINEDEBUG:--all}
# numpy needs Microsoft's C library. The rest would open dialogs that nobody is there to close.
export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml,winedbg.exe,winemenubuilder.exe='
exec wine "$here/windows/python.exe" "$@"
