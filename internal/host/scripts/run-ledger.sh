# shellcheck shell=bash disable=SC2154
# Keeps the agents' ledgers. Arguments: a verb, and its own.

LEDGERS=$RECORD/ledgers

# The lock also orders a swap and a move: one that has found its agent served ends before the move reads the ledger.
if [[ -d $RECORD ]]; then
  [[ -d $LEDGERS ]] || install -d -m 700 "$LEDGERS"
  exec 8<"$LEDGERS"
  flock --wait 60 8 || fail "the ledgers stayed locked"
fi

# tell_ledgers AGENT... names each agent, and packs the ledgers of those that have one.
tell_ledgers() {
  local agent files=()
  for agent; do
    tell agent "$agent"
    [[ ! -e $LEDGERS/$agent.json ]] || files+=("$agent.json")
  done
  ((${#files[@]})) || return 0
  printf 'ledgers\t'
  tar -C "$LEDGERS" --blocking-factor=1 --numeric-owner --dereference --hard-dereference -cf - -- "${files[@]}" | base64 --wrap=0
}

declare -A sum

refuse() {
  rm -f incoming/*.json
  fail "$1"
}

# receive [AGENT BYTES HASH]... reads ledgers from standard input into incoming/.
# It sets sum, by file, for those and for the ones that they are to replace.
receive() {
  local files=() i hash file
  cd "$LEDGERS" || fail "the host's volume is not mounted"
  [[ -d incoming ]] || mkdir incoming || fail "the volume is full"
  for ((i = 1; i <= $#; i += 3)); do
    head -c "${*:i+1:1}" >"incoming/${!i}.json" || refuse "the volume is full"
    files+=("incoming/${!i}.json")
    [[ ! -e ${!i}.json ]] || files+=("${!i}.json")
  done
  hash=$(sha256sum -- "${files[@]}")
  while read -r hash file; do sum[$file]=$hash; done <<<"$hash"
  for ((i = 1; i <= $#; i += 3)); do
    [[ ${sum[incoming/${!i}.json]} == "${*:i+2:1}" ]] || refuse "the ledger arrived cut short"
  done
}

# settle FILE... makes ledgers of what was received.
settle() {
  sync "$@"
  mv "$@" .
  sync "$LEDGERS" "$RECORD"
}

# show WORKSPACES [AGENT BYTES]... writes mirrors from standard input, and drops those of the agent "". The agents' user runs it, never root.
# shellcheck disable=SC2317
show() {
  local LC_ALL=C text memory
  cd "$1" && shift || return
  while (($#)); do
    read -r -N "$2" text || return
    memory=${1:+./$1/memory}
    shift 2
    [[ $memory ]] || continue
    [[ -d $memory ]] || mkdir "$memory" || continue
    if [[ ! -e $memory/.agent-state.clawup ]]; then
      [[ ! -e $memory/agent-state.json ]] || mv -T --backup=numbered "$memory"/agent-state.{json,before-clawup.json} || continue
      : >"$memory/.agent-state.clawup" || continue
    fi
    [[ ! -e $memory/.agent-state.new && ! -L $memory/.agent-state.new ]] || rm "$memory/.agent-state.new" || continue
    printf %s "$text" >"$memory/.agent-state.new" && mv -T "$memory"/{.agent-state.new,agent-state.json}
  done
}

# swap [AGENT OLD_HASH BYTES HASH MIRROR_BYTES]... reads the ledgers, and then the mirrors. It tells how each swap has ended.
swap() {
  local i agents=() offers=() taken=() dropped=() mirrors=() swapped=() shown
  for ((i = 1; i <= $#; i += 5)); do agents+=("${!i}") offers+=("${!i}" "${@:i+2:2}"); done
  find_served "${agents[@]}"
  [[ ${served[0]:-} == "$1" ]] || { tell elsewhere yes && exit; }
  receive "${offers[@]}"
  while (($#)); do
    if [[ " ${served[*]} " == *" $1 "* && (${sum[$1.json]:-} == "$2" || ${sum[$1.json]:-} == "$4") ]]; then
      shown=$1 taken+=("incoming/$1.json") swapped+=("$1")
    else
      shown='' dropped+=("incoming/$1.json")
    fi
    (($5 == 0)) || mirrors+=("$shown" "$5")
    shift 5
  done
  ((${#dropped[@]} == 0)) || rm "${dropped[@]}"
  ((${#taken[@]})) || return 0
  settle "${taken[@]}"
  printf 'swapped\t%s\n' "${swapped[@]}"
  # A backup counts on nothing changing in a workspace while the gateway is stopped.
  if ((${#mirrors[@]})) && [[ $(systemctl show --property=ActiveState "$GATEWAY") == *ActiveState=active* ]]; then
    as agent 10 bash --norc -c "$(call show "$AGENT_HOME/.openclaw/workspaces" "${mirrors[@]}")" &>/dev/null 8<&- || true
  fi
}

case $1 in
read) # the agents
  find_served "${@:2}"
  tell_ledgers "${served[@]}"
  ;;
swap) "$@" ;;
pack) # the agents
  tell_ledgers "${@:2}"
  ;;
place) # the agent, the ledger's size and hash, and a name for the one that it displaces
  receive "${@:2:3}"
  [[ ${sum[$2.json]:-$4} == "$4" ]] || mv -- "$2.json" "$2@$5.json"
  if (($3 > 0)); then settle "incoming/$2.json"; else rm "incoming/$2.json"; fi
  ;;
erase) # the agents
  for agent in "${@:2}"; do rm -f "$LEDGERS"/{,incoming/}"$agent.json" "$LEDGERS/$agent"@*.json; done
  ;;
esac
