# shellcheck shell=bash disable=SC2154
# Becomes the gateway. clawup-gateway.service runs it as the agents' user.
# With arguments it does something else in the gateway's place: "lay-out", "hook NUMBER", "has PROGRAM" or "console AGENT COMMAND...".
set -eu
# shellcheck source=SCRIPTDIR/lib.sh
source "${0%/*}/lib.sh"
# shellcheck disable=SC1091
source "$ETC/live/tools"

runtime=$RUNTIMES/$(<"$ETC/live/runtime")
mine=$AGENT_HOME/.clawup

# launcher NAME LINE writes a command.
launcher() {
  printf '#!%s\n%s "$@"\n' "$BASH" "$2" >"$mine/bin/$1"
  chmod +x "$mine/bin/$1"
}

# lay_out starts from nothing, so the folder follows a rollback, and a home that came from another machine.
lay_out() {
  local folder path i include=$'[include]\n\tpath = ~/.clawup/gitconfig' git=$AGENT_HOME/.config/git/config
  rm -rf "$mine" 2>/dev/null || { chmod -R u+rwX "$mine" && rm -rf "$mine"; }
  ((${#programs[@]} + ${#file_names[@]})) || return 0
  mkdir -p "$mine"/{bin,skills}
  for folder in "${programs[@]}"; do
    folder=$RUNTIMES/tools/$folder
    [[ ! -d $folder/skills ]] || cp -r "$folder/skills/." "$mine/skills"
    for path in "$folder"/bin/*; do
      if declare -F "launch_${path##*/}" >/dev/null; then
        launcher "${path##*/}" "source ${ETC@Q}/live/tools && launch_${path##*/} ${path@Q}"
      elif [[ -e $path ]]; then
        ln -sf "$path" "$mine/bin/"
      fi
    done
  done
  # OpenClaw does not run on every Node that a release may add.
  [[ ! -e $mine/bin/node ]] || launcher openclaw "PATH=${runtime@Q}/node/bin:\$PATH exec ${runtime@Q}/openclaw/bin/openclaw"
  for i in "${!file_names[@]}"; do printf '%s' "${file_texts[i]}" >"$mine/${file_names[i]}"; done
  # Git reads ~/.gitconfig after this file, so what an agent sets there wins. It is the agent's file, and no reason not to start.
  [[ -f $git && $(<"$git") == *"$include"* ]] || { mkdir -p "${git%/*}" && printf '\n%s\n' "$include" >>"$git"; } || true
}

mountpoint -q "$VOLUME" || fail "the volume is not mounted"
cd "$AGENT_HOME"
umask 077
path=$runtime/node/bin:$runtime/openclaw/bin:$mine/bin:$PATH:$AGENT_HOME/.local/bin
case ${1:-} in
lay-out)
  lay_out
  exit
  ;;
has) set -- "$path" type -P "$2" ;;
console)
  cd "$AGENT_HOME/.openclaw/workspaces/$2" || true
  set -- "$path" exec "${@:3}"
  ;;
hook) set -- "$mine/bin:$path" "hook_$2" ;;
*)
  bash "$INSTALLED/secrets.sh"
  lay_out
  set -- "$path" exec "$runtime/openclaw/bin/openclaw" gateway run
  ;;
esac

# The release may name any variable, so none is read after the export.
mapfile -d '' -t clawup_variables <"$ETC/live/env"
export "${clawup_variables[@]}" HOME="$AGENT_HOME" OPENCLAW_STATE_DIR="$AGENT_HOME/.openclaw" PATH="$1" \
  OPENCLAW_CONFIG_PATH="$ETC/live/openclaw.json" OPENCLAW_CONFIG_READONLY=1 OPENCLAW_SUPERVISOR_MODE=external
"${@:2}"
