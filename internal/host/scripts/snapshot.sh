# shellcheck shell=bash
# For the scripts of a switch that stops the gateway.

# state VERB ARGUMENT... runs the switch's own state.sh.
state() {
  as agent 1200 bash --norc -c "$(<"$PENDING/state.sh")" state "$1" "$VOLUME" "$(<"$PENDING/id")" "${@:2}" </dev/null
}
