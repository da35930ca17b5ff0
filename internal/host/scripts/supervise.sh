# shellcheck shell=bash
# Does for the provider local what clawup-gateway.service does on a machine. It is started with its lock on descriptor 8.
# Its argument only lets stop_unit know it.
# shellcheck source=SCRIPTDIR/lib.sh
source "${0%/*}/lib.sh"

stopping='' gateway=''
# On SIGTERM the gateway lets its runs finish. It is told once.
trap '[[ $stopping || -z $gateway ]] || kill -TERM "$gateway"; stopping=yes' TERM
printf '%s\n' "$$" >"$UNIT_PID"

for ((restarts = 0; ; restarts++)); do
  [[ -z $stopping ]] || break
  if [[ $(find "$UNIT_LOG" -size +10M) ]]; then
    mv "$UNIT_LOG" "$UNIT_LOG.1"
    exec &>>"$UNIT_LOG"
  fi
  set -m # for a process group of its own
  CLAWUP_GATEWAY_OF=$MARK bash "$INSTALLED/gateway.sh" 8>&- &
  gateway=$!
  set +m
  [[ -z $stopping ]] || kill -TERM "$gateway"
  unit_state success 0 "$gateway" "$restarts"
  # A signal ends a wait early.
  while kill -0 "$gateway" 2>/dev/null; do wait "$gateway"; done
  wait "$gateway"
  status=$?
  kill -KILL -- "-$gateway" 2>/dev/null
  gateway=''
  sweep CLAWUP_GATEWAY_OF
  rm -f "$AGENT_HOME/.openclaw/secrets.json"

  if [[ $stopping || $status == 0 ]]; then result=success pause=1; else result=exit-code pause=5; fi
  unit_state "$result" "$status" 0 "$restarts"
  # 78 is a config or a state that this OpenClaw cannot use.
  [[ -z $stopping && $status != 78 ]] || break
  sleep "$pause" 8>&- &
  wait $! || kill $!
done
