# shellcheck shell=bash
# Packs, unpacks and places agents' memory. It runs as the user who owns that, so no link leads anywhere new.
# Arguments: the folder that paths are relative to, a verb, and the verb's own.
set -euo pipefail
shopt -s nullglob dotglob

cd "$1"
verb=$2
shift 2

present() { [[ -e $1 || -L $1 ]]; }

# expand PATTERN... sets paths to those that exist.
expand() {
  local pattern path
  paths=()
  for pattern; do
    for path in $pattern; do
      ! present "$path" || paths+=("$path")
    done
  done
}

list() {
  ((${#paths[@]} == 0)) || find "${paths[@]}" ! -path 'home/.openclaw/secrets.json*' "$@"
}

digest() {
  printf 'digest\t'
  {
    list -type l -printf '%p %l\0' | sort -z
    list -type f -print0 | sort -z | xargs -0 --no-run-if-empty sha256sum
  } | sha256sum
}

# An agent may have closed a folder of its own to itself.
open_up() { list ! -type l \( ! -perm -u=r -o -type d ! -perm -u=x \) -exec chmod u+rX {} \;; }

remove() {
  ((${#paths[@]})) || return 0
  list -type d -exec chmod u+rwx {} \;
  rm -rf "${paths[@]}"
}

# Each move is on the disk before it is made, so that take-back can follow a cut at any point.
moves=incoming/.moves

# move FROM TO keeps what is in the way under a numbered name.
move() {
  present "$1" || return 0
  printf '%s\0' "$1" "$2" >>"$moves"
  sync "$moves"
  [[ -L $1 || ! -d $1 ]] || chmod u+w "$1"
  mkdir -p "${2%/*}"
  mv -T --backup=numbered "$1" "$2"
}

# keep_saved FROM TO leaves out a saved edit that came from this volume in the first place.
keep_saved() { present "$2" || move "$1" "$2"; }

# merge PATH SAVED lays incoming/PATH over PATH. What is in the way, and differs, goes below SAVED.
merge() {
  local path
  if [[ -d incoming/$1 && ! -L incoming/$1 && -d $1 && ! -L $1 ]]; then
    chmod u+rwx "$1" "incoming/$1"
    for path in "incoming/$1"/*; do merge "${path#incoming/}" "$2"; done
  elif [[ ! -f $1 || -L $1 || ! -f incoming/$1 || -L incoming/$1 ]] || [[ $(sha256sum <"$1") != "$(sha256sum <"incoming/$1")" ]]; then
    move "$1" "$2/$1"
    move "incoming/$1" "$1"
  fi
}

case $verb in
digest)
  expand "$@"
  for path in "${paths[@]}"; do
    if [[ -L $path && $path == home/* ]]; then
      printf '%s\nreason\t%s\n' "$path" "an agent's folder is a link, whose target would stay behind: put the folder itself in its place"
      exit 1
    fi
  done
  open_up
  digest
  ;;
pack)
  expand "$@"
  list \( -type f -o -type l -o -type d \) -print0 | tar -c --null --no-recursion --files-from=- | gzip -1
  ;;
unpack)
  cd incoming
  expand '*'
  remove
  tar -xz --no-same-owner --preserve-permissions
  expand '*'
  digest
  ;;
place-home) # ID, the agents
  # The folders of agents that left the old host stay there alone, where a purge finds them.
  paths=()
  for path in incoming/home/.openclaw/{workspaces,agents}/* incoming/saved/*/*; do
    [[ ! -d incoming/home/.openclaw/workspaces/${path##*/} || " ${*:2} " == *" ${path##*/} "* ]] || paths+=("$path")
  done
  remove
  # A machine that was lost has left these, and what is saved goes into backups.
  for path in home/.openclaw/secrets.json{,.new}; do [[ ! -f $path ]] || rm -f "$path"; done
  for path in home/*; do move "$path" "saved/$1/$path"; done
  for path in incoming/home/*; do move "$path" "${path#incoming/}"; done
  for path in incoming/saved/*/*; do keep_saved "$path" "${path#incoming/}"; done
  ;;
place-agent) # ID, the agent's workspace in the cargo, its name there, its name here
  move "home/.openclaw/workspaces/$4" "saved/$1/$4/workspace"
  move "home/.openclaw/agents/$4" "saved/$1/$4/sessions"
  move "incoming/$2" "home/.openclaw/workspaces/$4"
  if [[ $3 == "$4" ]]; then
    move "incoming/home/.openclaw/agents/$3" "home/.openclaw/agents/$4"
  else
    # OpenClaw ties its database of sessions to the agent's name.
    move "incoming/home/.openclaw/agents/$3" "saved/$1/$4/sessions-as-$3"
  fi
  for path in incoming/saved/*/"$3"; do
    folder=${path%/*}
    keep_saved "$path" "${folder#incoming/}/$4"
  done
  ;;
place-shared) # ID, the folder
  [[ ! -d incoming/$2 || -L incoming/$2 ]] || merge "$2" "saved/$1"
  ;;
take-back) # It can be cut short and run again.
  [[ -e $moves ]] || exit 0
  mapfile -d '' -t made <"$moves"
  for ((i = ${#made[@]} / 2 * 2 - 2; i >= 0; i -= 2)); do
    present "${made[i]}" || ! present "${made[i + 1]}" || mv -T "${made[i + 1]}" "${made[i]}"
  done
  ;;
erase)
  expand "$@"
  remove
  ;;
esac
