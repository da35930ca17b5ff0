# shellcheck shell=bash
# Settles a switch that its controller left. Each switch stores its own copy, beside the scripts that it needs.
# The caller holds the lock.
set -euo pipefail
# shellcheck source=SCRIPTDIR/lib.sh
source "${0%/*}/lib.sh"

[[ -e $PENDING/record.json ]] || exit 0

# A new OpenClaw that has started may have migrated the state past what the old one can open.
# Going back would then stop a host that works, so the new one is given the time to come up.
if [[ -e $PENDING/upgrade && -s $PENDING/started && -d $ETC/previous ]]; then
  if curl --fail --silent --max-time 10 --output /dev/null "http://127.0.0.1:$(<"$PENDING/upgrade")/startupz"; then
    # shellcheck source=SCRIPTDIR/commit.sh
    source "$PENDING/commit.sh"
    exit
  fi
  unit=$(systemctl show --property=Result,NRestarts "$GATEWAY")
  if [[ $unit == *Result=success* && $unit == *NRestarts=0* ]] && ((EPOCHSECONDS - $(<"$PENDING/started") < 600)); then
    systemctl start --no-block "$GATEWAY"
    exit
  fi
fi

# shellcheck source=SCRIPTDIR/undo.sh
source "$PENDING/undo.sh"
