# shellcheck shell=bash disable=SC2034
# What every run-*.sh has in scope besides lib.sh. A run's key is "<subject's hash>-<run's hash>".

RUNS=$RECORD/runs
PLACES=$RECORD/places
CACHE=$ROOT/var/cache/clawup
DRAIN=$ROOT/run/clawup.drain
LEASE=180 # seconds for which a run keeps its place with no word from a controller
shopt -s nullglob

# pick KEY [REPO] names the folders of a run.
pick() { key=$1 run=$RUNS/$1 copy=$CACHE/copies/$1 mirror=$CACHE/repos/${2:-none}; }

# lock_runs guards places and records. It is held only for a moment, and is not the lock of deploys.
lock_runs() {
  [[ -d $RECORD ]] || fail "the host's volume is not mounted"
  [[ -d $PLACES ]] || mkdir -p "$RUNS" "$PLACES"
  exec 8<"$PLACES"
  flock --wait 60 8 || fail "the runs' records stayed locked"
}

checking() { [[ -e $RUNS/$1/checks.lock ]] && ! flock --shared --nonblock "$RUNS/$1/checks.lock" true; }

# No lease is renewed during a step of run-git.sh, which can take long in a large repo.
moving_objects() { [[ -d $RUNS/$1 ]] && ! flock --shared --nonblock "$RUNS/$1" true; }

# holds KEY succeeds if a controller, a turn, checks or Git keep the run's place. It sets holder to the agent.
holds() {
  local lease turn
  [[ -s $PLACES/$1 ]] && read -r holder lease turn <"$PLACES/$1" || return
  ((lease > EPOCHSECONDS || turn > EPOCHSECONDS)) || checking "$1" || moving_objects "$1"
}

# draining succeeds while the session of a deploy that waits for runs is alive.
draining() { [[ -s $DRAIN ]] && holds_lock "$(<"$DRAIN")"; }

# keep_named RECORD leaves in served those that are in the record's release, which comes before those that have departed.
keep_named() {
  local text agent entry named=()
  # Only the names are kept, since Bash is slow to search a whole record once for each agent.
  text=$(grep -soE '\{"name":"[^"]*","files":|,"departed":\[' "$1") || return
  for agent in "${served[@]}"; do
    entry="{\"name\":\"$agent\",\"files\":"
    [[ $text != *"$entry"* || $text == *',"departed":['*"$entry"* ]] || named+=("$agent")
  done
  served=("${named[@]}")
}

# find_served AGENT... sets served. It lacks an agent from the halt before a move until a release with the agent is committed
# or the move is given up. It looks in the order in which a switch, and then its rollback, change things.
find_served() {
  served=("$@")
  [[ -e $ETC/live/openclaw.json ]] && { keep_named "$PENDING/record.json" || [[ ! -e $PENDING/record.json ]]; } &&
    keep_named "$RECORD/record.json" && [[ -e $ETC/live/openclaw.json ]] && return
  served=()
}

need_agent() {
  local served
  find_served "$1"
  ((${#served[@]} == 0)) || return 0
  tell elsewhere yes
  exit 0
}

going() { [[ -e $run/run.json && ! -e $run/cancelled && ! -e $run/ended ]]; }

tell_state() {
  if [[ ! -e $run/run.json || -e $run/cancelled ]]; then tell cancelled yes; fi
  if [[ -e $run/ended ]]; then tell ended yes; fi
}

# in_mirror runs git in the one repo that root trusts, with no settings from elsewhere.
in_mirror() { GIT_DIR=$mirror GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 timeout --signal=KILL 1500 git "$@"; }

# check_out FOLDER HEAD BASE OBJECTS... makes a working copy that borrows its objects. Its own user runs it, never root.
check_out() {
  set -e
  export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 # Git LFS, if installed, would try to download
  cd "$1"
  git init --quiet --template= --initial-branch=work
  printf '%s\n' "${@:4}" >.git/objects/info/alternates
  printf '%s\n' "$3" >.git/refs/heads/base
  git reset --quiet --hard "$2"
}

# call FUNCTION ARGUMENT... prints a script that runs the function, for another user's shell.
call() { printf '%s\n%s\n' "$(declare -f "$1")" "${*@Q}"; }

# room [FOLDER] sets free_mb and disk_mb.
# shellcheck disable=SC2120
room() {
  local free all size
  read -r free all size < <(stat --file-system --format '%a %b %S' "${1:-$CACHE}")
  free_mb=$((free * size >> 20)) disk_mb=$((all * size >> 20))
}

# rm follows no link, and the entry that it starts from is in a folder of root's.
discard() { rm -rf --one-file-system "$@"; }

# drop_copies removes what a run has on the machine's disk.
drop_copies() {
  discard "$copy".* "$copy" "$CACHE"/repos/*/refs/runs/"$key"
}

# sweep_runs removes the copies of runs that nobody has come back to, and old repos and records.
sweep_runs() (
  for folder in "$CACHE"/copies/*; do
    folder=${folder##*/}
    pick "${folder%%.*}"
    if going && [[ -e $PLACES/$key ]]; then
      read -r _ lease turn <"$PLACES/$key" || continue # a power cut can leave it empty
      if ((lease + 172800 > EPOCHSECONDS || turn + 172800 > EPOCHSECONDS)) || holds "$key"; then continue; fi
    fi
    drop_copies
  done
  [[ ! -d $CACHE/repos ]] || find "$CACHE"/{repos,caches} -mindepth 1 -maxdepth 1 -mtime +30 -print0 | xargs -0 -r rm -rf --one-file-system
  find "$RUNS" "$PLACES" -mindepth 1 -maxdepth 1 -mtime +90 -print0 | xargs -0 -r rm -rf
)
