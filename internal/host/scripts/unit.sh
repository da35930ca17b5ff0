# shellcheck shell=bash
# Looks at or acts on the gateway's unit. Argument: show, "log LINES", start or stop.

case $1 in
show)
  systemctl show --property=ActiveState,Result,Job,ExecMainStatus,ExecMainPID "$GATEWAY" | while IFS='=' read -r name value; do
    tell "$name" "$value"
    [[ $name != ExecMainPID ]] || tell age "$(age_of "$value")"
  done
  ;;
log) journalctl --unit "$GATEWAY" --lines "$2" --output cat --no-pager | sed 's/^/log\t/' ;;
start) systemctl start "$GATEWAY" ;;
stop)
  [[ -e $ETC/live/openclaw.json ]] || exit 0
  systemctl stop "$GATEWAY"
  # The unit does this too, but not if the power failed while it last ran.
  as agent 60 rm -f "$AGENT_HOME/.openclaw/secrets.json"{,.new}
  sync -f "$VOLUME"
  ;;
esac
