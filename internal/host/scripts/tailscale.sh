# shellcheck shell=bash
# Drives an installed tailscaled. Arguments: "status", "remove", or "join" with the control server's URL and the
# device's name, and then the auth key is on standard input.

programs=$ROOT/opt/clawup-tailscale
unit=clawup-tailscale.service
unit_file=$ROOT/etc/systemd/system/$unit
PATH=$programs/current:$PATH

forget_device() {
  systemctl stop "$unit"
  rm -rf "$ROOT/var/lib/tailscale"
}

# A member that has just booted does not know at once that it is one.
tell_status() {
  local status tries
  for ((tries = 0; tries < 120; tries++)); do
    status=$(tailscale status --json --peers=false 2>/dev/null </dev/null) || fail "tailscaled does not answer"
    [[ $status =~ \"BackendState\":\ *\"(NoState|Starting)\" ]] || break
    sleep 0.25
  done
  tell status "${status//[$'\n\t']/}"
}

case $1 in
status) tell_status ;;
join)
  forget_device
  systemctl start "$unit" || fail "tailscaled did not start"
  tailscale up --auth-key=file:/dev/stdin --login-server="$2" --hostname="$3" \
    --ssh=false --accept-dns=false --accept-routes=false --timeout=120s || fail "the machine could not log in to the tailnet"
  # The device's keys must outlast a power cut once the public port is closed.
  sync -f "$ROOT/var/lib/tailscale"
  tell_status
  ;;
remove)
  # The unit's file goes last, so that a removal that was cut short is done again.
  [[ -e $unit_file ]] || exit 0
  systemctl disable --quiet "$unit"
  forget_device
  nft delete table inet clawup_tailscale 2>/dev/null || true
  rm -rf "$programs" "$ROOT/etc/clawup-tailscale.nft" "$unit_file"
  systemctl daemon-reload
  ;;
esac
