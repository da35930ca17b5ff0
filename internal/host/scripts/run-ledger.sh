# shellcheck shell=bash disable=SC2154
# Keeps the agents' ledgers. Arguments: a verb, and its own.

LEDGERS=$RECORD/ledgers

# The lock also orders a swap and a move: one that has found its agent served ends before the move reads the ledger.
if [[ -d $RECORD ]]; then
  [[ -d $LEDGERS ]] || install -d -m 700 "$LEDGERS"
  exec 8<"$LEDGERS"
  flock --wait 60 8 || fail "the ledgers stayed locked"
fi

tell_ledger() {
  printf 'ledger\t%s ' "$1"
  [[ ! -e $LEDGERS/$1.json ]] || base64 --wrap=0 "$LEDGERS/$1.json"
  echo
}

# sum_of FILE sets sum, which is empty for a missing file.
sum_of() {
  sum=
  [[ ! -e $1 ]] || sum=$(sha256sum <"$1")
  sum=${sum%% *}
}

# receive BYTES HASH reads a ledger from standard input.
receive() {
  head -c "$1" >"$LEDGERS/new" || fail "the volume is full"
  sum_of "$LEDGERS/new"
  [[ $sum == "$2" ]] || fail "the ledger arrived cut short"
}

# settle AGENT makes what was received the agent's ledger.
settle() {
  sync "$LEDGERS/new"
  mv "$LEDGERS/new" "$LEDGERS/$1.json"
  sync "$LEDGERS" "$RECORD"
}

# show WORKSPACE BYTES writes the mirror from standard input. The agents' user runs it, never root.
# shellcheck disable=SC2317
show() {
  set -e
  cd "$1"
  [[ -d memory ]] || mkdir memory
  cd memory
  if [[ ! -e .agent-state.clawup ]]; then
    [[ ! -e agent-state.json ]] || mv -T --backup=numbered agent-state.json agent-state.before-clawup.json
    : >.agent-state.clawup
  fi
  rm -f .agent-state.new
  head -c "$2" >.agent-state.new
  (($(stat --format %s .agent-state.new) == $2))
  mv -T .agent-state.new agent-state.json
}

case $1 in
read) # the agents
  find_served "${@:2}"
  for agent in "${served[@]}"; do tell_ledger "$agent"; done
  ;;
swap) # the agent, the old hash, the new ledger's size and hash, and the mirror's size
  need_agent "$2"
  receive "$4" "$5"
  sum_of "$LEDGERS/$2.json"
  if [[ $sum != "$3" && $sum != "$5" ]]; then
    rm "$LEDGERS/new"
    tell stale yes
    exit
  fi
  settle "$2"
  # A backup counts on nothing changing in a workspace while the gateway is stopped.
  if (($6 > 0)) && [[ $(systemctl show --property=ActiveState "$GATEWAY") == *ActiveState=active* ]]; then
    as agent 10 bash --norc -c "$(call show "$AGENT_HOME/.openclaw/workspaces/$2" "$6")" &>/dev/null 8<&- || true
  fi
  ;;
pack) # the agents
  for agent in "${@:2}"; do tell_ledger "$agent"; done
  ;;
place) # the agent, the ledger's size and hash, and a name for the one that it displaces
  receive "$3" "$4"
  sum_of "$LEDGERS/$2.json"
  [[ ! $sum || $sum == "$4" ]] || mv "$LEDGERS/$2.json" "$LEDGERS/$2@$5.json"
  if (($3 > 0)); then settle "$2"; else rm "$LEDGERS/new"; fi
  ;;
erase) # the agents
  for agent in "${@:2}"; do rm -f "$LEDGERS/$agent.json" "$LEDGERS/$agent"@*.json; done
  ;;
esac
