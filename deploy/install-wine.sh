#!/usr/bin/env bash
# Usage, as root on Debian: install-wine.sh [MORE PACKAGES]
# Installs 64-bit Wine, and the screen that the terminal needs.
set -euo pipefail

export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -qq --no-install-recommends \
  wine wine64 ca-certificates fonts-liberation xvfb x11vnc "$@" >/dev/null
