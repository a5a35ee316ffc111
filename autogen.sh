#!/bin/sh
# Generates configure and its helpers in a checkout.
set -eu
cd "$(dirname "$0")"
exec autoreconf --install
