# shellcheck shell=bash
# Takes the host's lock for the session. Arguments: who asks, and how many seconds to wait.

if flock --wait "$2" 9; then
  printf '%s\n' "$1" >"$LOCK"
  tell locked yes
else
  tell_file holder "$LOCK"
fi
