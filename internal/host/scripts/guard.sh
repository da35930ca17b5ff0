# shellcheck shell=bash
# Takes back a switch that its controller left. Each switch stores its own copy, beside the scripts that it needs.
# The caller holds the lock.
set -euo pipefail
# shellcheck source=SCRIPTDIR/lib.sh
source "${0%/*}/lib.sh"

[[ -e $PENDING/record.json ]] || exit 0
# shellcheck source=SCRIPTDIR/undo.sh
source "$PENDING/undo.sh"
