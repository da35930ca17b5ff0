# shellcheck shell=bash
# Settles a switch that an earlier controller left, with that switch's own scripts.

while [[ -e $PENDING/record.json ]]; do
  bash "$PENDING/guard.sh"
  [[ ! -e $PENDING/record.json ]] || sleep 1
done
