# shellcheck shell=bash
# Takes back the pending switch, however far it got. It can be cut short and run again.

[[ -e $PENDING/record.json ]] || exit 0

# Only the controller can ask a gateway to read its secrets again, so here that takes a restart.
if [[ -e $PENDING/restart || -e $PENDING/secrets ]]; then
  systemctl stop "$GATEWAY"
fi

# A machine that took over the volume meanwhile has nothing of its own to restore.
if [[ -d $ETC/previous ]]; then
  for file in runtime env secrets.json tools provisioned openclaw.json; do
    if [[ -e $ETC/previous/$file ]]; then
      cp "$ETC/previous/$file" "$ETC/restored"
      mv "$ETC/restored" "$ETC/live/$file"
    else
      rm -f "$ETC/live/$file"
    fi
  done
  sync -f "$ETC"
fi

# The previous OpenClaw must not start on a state that the next has migrated.
if [[ -e $PENDING/restart ]]; then
  # shellcheck source=SCRIPTDIR/snapshot.sh
  source "$PENDING/snapshot.sh"
  started=''
  [[ ! -e $PENDING/started ]] || started=yes
  state undo "$started" || fail "OpenClaw's state could not be put back"
fi

status=0
for plan in last.plan first.plan; do
  told=$(workspace undo "$plan") || status=1
  printf '%s\n' "$told"
  while IFS=$'\t' read -r name seed; do
    [[ $name != spent ]] || printf '%s\n' "$seed" >>"$RECORD/spent-seeds"
  done <<<"$told"
done

# This does not wait, because at boot the gateway waits for the guard.
[[ ! -e $ETC/live/openclaw.json ]] || systemctl start --no-block "$GATEWAY"
rm -f "$PENDING/restart" "$PENDING/secrets"
((status == 0)) || fail "a workspace could not be put back"

sync -f "$RECORD"
rm "$PENDING/record.json"
sync "$PENDING"
forget_switch || true
