# shellcheck shell=bash
# Notes which release has failed here, until the next commit. Argument: its fingerprint.

printf '%s\n' "$1" >"$RECORD/rejected"
