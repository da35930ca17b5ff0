# shellcheck shell=bash
# Runs cargo.sh, the first argument, on the volume as the agents' user. The other arguments are that script's.

[[ $2 != unpack ]] || install -d -m 700 -o agent "$VOLUME/incoming"
as agent 86400 env LC_ALL=C bash --norc -c "$1" cargo "$VOLUME" "${@:2}"
