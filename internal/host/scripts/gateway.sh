# shellcheck shell=bash
# Becomes the gateway. clawup-gateway.service runs it as the agents' user.
set -eu
# shellcheck source=SCRIPTDIR/lib.sh
source "${0%/*}/lib.sh"

mountpoint -q "$VOLUME" || fail "the volume is not mounted"
bash "$INSTALLED/secrets.sh"
cd "$AGENT_HOME"
umask 077

# The release may name any variable, so none is read after the export.
set -- "$RUNTIMES/$(<"$ETC/live/runtime")"
mapfile -d '' -t clawup_variables <"$ETC/live/env"
export "${clawup_variables[@]}" HOME="$AGENT_HOME" OPENCLAW_STATE_DIR="$AGENT_HOME/.openclaw" \
  OPENCLAW_CONFIG_PATH="$ETC/live/openclaw.json" OPENCLAW_CONFIG_READONLY=1 OPENCLAW_SUPERVISOR_MODE=external
export PATH=$1/node/bin:$1/openclaw/bin:$PATH
exec "$1/openclaw/bin/openclaw" gateway run
