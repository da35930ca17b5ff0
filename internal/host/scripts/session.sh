# shellcheck shell=bash
# Runs the controller's steps one after another. Arguments: "act" or "look".
# A request is "SCRIPT_BYTES INPUT_BYTES\n", the script and its input. A reply is "STATUS\n", the output and a NUL.

run_step() {
  local output
  output=$(
    set -euo pipefail
    exec 2>&1
    eval "$1"
  )
  printf '%d\n%s\0' "$?" "$output"
}

serve() {
  local script_bytes input_bytes script
  while read -r -t 3600 script_bytes input_bytes && read -r -N "$script_bytes" script; do
    if ((input_bytes == 0)); then
      run_step "$script" </dev/null
    else
      head -c "$input_bytes" | {
        run_step "$script"
        ! read -r -N 1 _ || cat >/dev/null
      }
    fi
  done
}

cd / || exit
# Steps inherit the lock, so it lasts until this session and whatever it was doing have ended.
umask 077
exec 9>>"$LOCK"
umask 022

# A write to a controller that has gone ends only the subshell.
(serve)

if [[ $1 == act && -e $PENDING/record.json ]] && flock --nonblock 9; then
  bash "$PENDING/guard.sh" </dev/null &>/dev/null
fi
