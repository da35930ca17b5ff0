# shellcheck shell=bash
# Takes back a switch that an earlier controller left, with that switch's own scripts.

[[ ! -e $PENDING/record.json ]] || bash "$PENDING/guard.sh"
