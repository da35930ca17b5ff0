# shellcheck shell=bash disable=SC2154
# Keeps where each agent stands with its daily budget, as one line. Arguments: a verb, and its own.

METERS=$RECORD/meters

meter_of() {
  meter=
  [[ ! -e $METERS/$1.json ]] || IFS= read -r meter <"$METERS/$1.json" || true
}

case $1 in
read) # the agents
  find_served "${@:2}"
  for agent in "${served[@]}"; do
    meter_of "$agent"
    tell meter "$agent $meter"
  done
  ;;
swap) # the agent, the meter that was read, and the new one
  need_agent "$2"
  [[ -d $METERS ]] || install -d -m 700 "$METERS"
  exec 8<"$METERS"
  flock --wait 60 8 || fail "the meters stayed locked"
  meter_of "$2"
  if [[ $meter != "$3" && $meter != "$4" ]]; then
    tell stale yes
    exit
  fi
  printf '%s\n' "$4" >"$METERS/new" || fail "the volume is full"
  sync "$METERS/new"
  mv "$METERS/new" "$METERS/$2.json"
  sync "$METERS"
  ;;
esac
