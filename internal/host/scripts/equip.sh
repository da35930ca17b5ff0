# shellcheck shell=bash disable=SC2154
# The part of a switch that runs code from packages and from the repo, all of it as the agents' user.
# It follows the new files in $ETC/live, and comes before the gateway starts.

# shellcheck disable=SC1091
source "$ETC/live/tools"
runtime=$RUNTIMES/$(<"$ETC/live/runtime")

# attempt SECONDS COMMAND... writes to a file, so that what the command leaves running does not hold up the session.
attempt() { as agent "$@" </dev/null &>"$ETC/next/log"; }

# give_up REASON indents the output, so that no line of it passes for a fact.
give_up() {
  tail -n 30 "$ETC/next/log" | sed 's/^/  /'
  fail "$1"
}

# manage VERB ARGUMENT... gives OpenClaw's installer a config of its own to edit, and none of the gateway's variables.
manage() {
  config=$SCRATCH/plugins-$((++managed)).json
  # shellcheck disable=SC2016
  attempt 600 env HOME="$AGENT_HOME" PATH="$runtime/node/bin:$PATH" OPENCLAW_STATE_DIR="$AGENT_HOME/.openclaw" OPENCLAW_CONFIG_PATH="$config" \
    npm_config_cache="$SCRATCH/npm" ${npm_registry:+"npm_config_registry=$npm_registry"} \
    bash -c 'umask 077 && echo {} >"$OPENCLAW_CONFIG_PATH" && cd && exec "$@"' manage "$runtime/openclaw/bin/openclaw" plugins "$@" --force
}

# OpenClaw lets a channel's plugin run only if its own installer has put it into the state, linked to the runtime.
# The list of what was installed lies there too, so it is right after a rollback, and missing if the plugins were not copied.
equip_plugins() {
  local list=$AGENT_HOME/.openclaw/npm/clawup-plugins have='' wanted='' managed=0 config i id line
  ((${#plugin_ids[@]})) || [[ -e $list ]] || return 0
  have=$(as agent 60 head -c 65536 "$list" 2>/dev/null) || true
  for i in "${!plugin_ids[@]}"; do
    wanted+=${wanted:+$'\n'}"${plugin_ids[i]} ${plugin_specs[i]} ${plugin_sums[i]} $HOSTTYPE $runtime"
  done
  [[ $have != "$wanted" ]] || return 0
  state take || fail "OpenClaw's state could not be copied; the volume may be full"

  while read -r id _; do
    [[ -z $id || " ${plugin_ids[*]} " == *" $id "* ]] || manage uninstall "$id" ||
      grep -q 'Package maintenance requires' "$ETC/next/log" || # it is gone already, or is one of OpenClaw's own
      give_up "a plugin could not be uninstalled"
  done <<<"$have"
  mapfile -t line <<<"$wanted"
  for i in "${!plugin_ids[@]}"; do
    id=${plugin_ids[i]}
    [[ $'\n'$have$'\n' != *$'\n'"${line[i]}"$'\n'* ]] || continue
    manage install "${plugin_specs[i]}" --pin --accept-capabilities || give_up "the plugin $id could not be installed"
    attempt 60 grep -qF "\"$id\": {" "$config" ||
      fail "the package of the plugin $id has another id: describe it in the identity's plugins/ folder, with that id for its name"
    [[ -z ${plugin_sums[i]} ]] ||
      attempt 60 grep -rqF --include=package-lock.json "${plugin_sums[i]}" "${list%/*}/projects" ||
      fail "the download of the plugin $id does not match its checksum"
  done
  # shellcheck disable=SC2016
  as agent 60 bash -c 'mkdir -p "${1%/*}" && printf "%s\n" "$2" >"$1"' list "$list" "$wanted"
}

run_hooks() {
  local number name began
  while read -r number name; do
    began=$SECONDS
    attempt "$hook_seconds" bash "$INSTALLED/gateway.sh" hook "$number" && continue
    ((SECONDS - began < hook_seconds)) || give_up "the $name did not end within $hook_seconds seconds"
    give_up "the $name failed"
  done <"$PENDING/hooks"
}

check_needs() {
  local folder program i
  for folder in "${programs[@]}"; do
    [[ -s $RUNTIMES/tools/$folder/needs ]] || continue
    while read -r program; do
      needed+=("$program") needed_by+=("${folder%-*-*}")
    done <"$RUNTIMES/tools/$folder/needs"
  done
  for i in "${!needed[@]}"; do
    attempt 60 bash "$INSTALLED/gateway.sh" has "${needed[i]}" ||
      fail "the skill ${needed_by[i]} requires ${needed[i]}, which the host lacks: add it to the agent's deps or packages, or install it in a hook"
  done
}

if [[ -e $PENDING/restart ]]; then
  # shellcheck source=SCRIPTDIR/snapshot.sh
  source "$PENDING/snapshot.sh"
  install -d -m 700 -o agent -g agent "$VOLUME/snapshots"
  state prepare "$openclaw_version" || fail "OpenClaw's state could not be copied; the volume may be full"
  equip_plugins
  if [[ -s $PENDING/hooks ]] || ((${#needed[@]} + ${#programs[@]})); then
    attempt 120 bash "$INSTALLED/gateway.sh" lay-out || give_up "the agents' programs could not be laid out"
  fi
  run_hooks
fi
check_needs
