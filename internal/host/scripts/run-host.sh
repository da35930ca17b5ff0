# shellcheck shell=bash disable=SC2154
# Acts on all runs of the host. Arguments: a verb, and its own.

tell_places() {
  for place in "$PLACES"/*; do
    ! holds "${place##*/}" || tell place "$holder"
  done
}

case $1 in
secrets)
  tell secrets "$(<"$ETC/live/secrets.json")"
  mapfile -d '' -t variables <"$ETC/live/env"
  for variable in "${variables[@]}"; do tell variable "${variable//$'\n'/$'\001'}"; done
  ;;
places)
  lock_runs
  tell_places
  ;;
drain) # No run gets a place until this session ends.
  lock_runs
  echo $$ >"$DRAIN"
  tell_places
  ;;
list) # how their keys start, or else a time since which they have changed
  lock_runs
  runs=("$RUNS/$2"*)
  [[ ! ${3:-} ]] || mapfile -t runs < <(find "$RUNS" -mindepth 1 -maxdepth 1 -newermt "@$3")
  for run in "${runs[@]}"; do
    [[ -e $run/run.json ]] || continue
    state=idle
    ! holds "${run##*/}" || state=active
    [[ ! -e $run/cancelled ]] || state=stopping
    [[ ! -e $run/ended ]] || state=finished
    [[ ! -e $run/ended || ! -e $run/cancelled ]] || state=cancelled
    [[ ! -e $run/ended || ! -e $run/finished ]] || state=finished
    [[ ! -e $run/ended || ! -e $run/failed ]] || state=failed
    line=${run##*/}$'\t'$state
    for file in "$run/run.json" "$run"/*.tokens.json; do
      IFS= read -r text <"$file" || true
      line+=$'\t'$text
    done
    tell run "$line"
  done
  ;;
revive) # the id of the gateway's boot, which is restarted once however many runs ask
  lock_runs
  [[ ! -e $ROOT/run/clawup.revived || $(<"$ROOT/run/clawup.revived") != "$2" ]] || exit 0
  printf '%s\n' "$2" >"$ROOT/run/clawup.revived"
  exec 8<&-
  # A gateway that was stopped on purpose stays so, and a switch decides for itself.
  if [[ ! -e $PENDING/restart ]] && systemctl is-active --quiet "$GATEWAY"; then systemctl restart "$GATEWAY"; fi
  ;;
esac
