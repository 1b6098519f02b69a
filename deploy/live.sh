#!/usr/bin/env bash
# The `tradesieve` command of the live image. It lies in the folder of install-windows-python.sh,
# and adds one command: `desktop PROGRAM` shows a Windows program over VNC until it is closed.
set -euo pipefail

python=$(dirname "$(realpath "$0")")/python

# The terminal needs a screen, even if nobody looks at it. This one closes when the script ends.
open_screen() {
  local number
  read -r number < <(
    exec setpriv --pdeathsig TERM Xvfb -displayfd 1 -screen 0 1280x800x24 -nolisten tcp -noreset
  )
  export DISPLAY=:$number
}

case ${1:-} in
desktop)
  : "${2:?Name the Windows program to show.}" "${VNC_PASSWORD:?Set it to a password for the viewer.}"
  "$python" -c '' # sets Wine up at first use
  open_screen
  x11vnc -quiet -forever -rfbport 5900 -passwd "$VNC_PASSWORD" &
  WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' wine explorer /desktop=terminal,1280x800 "${@:2}"
  exec wineserver --wait # an installer goes on to start the terminal
  ;;
run) open_screen ;;
esac
exec "$python" -m bot "$@"
