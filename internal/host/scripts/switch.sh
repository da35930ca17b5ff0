# shellcheck shell=bash
# Switches in the release in the archive on standard input. It stays pending until commit.sh or undo.sh has run.

[[ ! -e $PENDING/record.json ]] || fail "an earlier switch is still pending"
[[ ! -e $PENDING && ! -e $SCRATCH && ! -e $ETC/next && ! -e $ETC/previous ]] || forget_switch

tar -x --touch --no-same-owner -C "$ROOT/" || fail "the release could not be stored; a disk may be full"
# This is the archive's last file.
[[ -e $PENDING/complete ]] || fail "the release arrived cut short"
install -d -m 700 -o agent "$SCRATCH"
disks=("$RECORD")
if [[ -d $ETC/next ]]; then
  cp -a "$ETC/live" "$ETC/previous"
  [[ ! -e $PENDING/untidy ]] || : >"$ETC/untidy"
  disks+=("$ETC")
fi
sync -f "${disks[@]}"

# From here on, whoever finds the lock free takes the switch back.
mv "$PENDING/record.staged" "$PENDING/record.json"
[[ ! -d $ETC/next ]] || sync -f "$RECORD"

[[ ! -e $PENDING/restart ]] || systemctl stop "$GATEWAY"
workspace apply first.plan || fail "a workspace could not be written"

staged=()
for file in runtime env secrets.json tools provisioned; do
  [[ ! -e $ETC/next/$file ]] || staged+=("$ETC/next/$file")
done
((${#staged[@]} == 0)) || mv "${staged[@]}" "$ETC/live/"
# A reload of the config reads the secrets file too, which an agent may have changed.
if [[ -d $ETC/next && ! -e $PENDING/restart ]]; then
  as agent 60 bash "$INSTALLED/secrets.sh" || fail "the secrets file could not be written"
fi
# The running gateway reads a new config at once, so that comes after all that it refers to.
[[ ! -e $ETC/next/openclaw.json ]] || mv "$ETC/next/openclaw.json" "$ETC/live/"

# shellcheck source=SCRIPTDIR/equip.sh
[[ ! -e $PENDING/equip.sh ]] || source "$PENDING/equip.sh"

if [[ -e $PENDING/restart ]]; then
  sync -f "$ETC"
  : >"$PENDING/started"
  sync -f "$RECORD"
  systemctl start "$GATEWAY" || fail "systemd could not start the gateway"
fi
