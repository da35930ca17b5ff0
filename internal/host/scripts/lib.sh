# shellcheck shell=bash disable=SC2034
# The names and helpers that every other script has in scope.
# A script tells the controller a fact with a line of "name<TAB>value". All other output is only for an error's detail.

LC_ALL=C
umask 022

ROOT=${CLAWUP_ROOT:-} # set only for the provider local, and on a stand-in host
VOLUME=$ROOT/var/lib/clawup
AGENT_HOME=$VOLUME/home
FILES=$VOLUME/files
SCRATCH=$VOLUME/scratch
RECORD=$VOLUME/record
PENDING=$RECORD/pending
ETC=$ROOT/etc/clawup
INSTALLED=$ROOT/usr/local/lib/clawup
RUNTIMES=$ROOT/opt/clawup
LOCK=$ROOT/run/clawup.lock
GATEWAY=clawup-gateway.service
LABELS=$VOLUME/labels.json

# Only a volume that is a folder holds its own labels. It counts as mounted once it has been set up.
if [[ -e $LABELS ]]; then
  mountpoint() { [[ -d $RECORD ]]; }
fi

tell() { printf '%s\t%s\n' "$1" "$2"; }

# tell_file NAME FILE tells each line of a file that may be missing.
tell_file() {
  [[ -e $2 ]] || return 0
  local lines
  mapfile -t lines <"$2"
  ((${#lines[@]} == 0)) || printf "$1\t%s\n" "${lines[@]}"
}

# fail's reason may be shown in public, so it holds no address and nothing that an agent wrote.
fail() {
  printf '\nreason\t%s\n' "$1"
  exit 1
}

# as USER SECONDS COMMAND... runs without privileges or the lock. The limit is there because the user can stop it.
as() {
  timeout --signal=KILL "$2" setpriv --reuid="$1" --regid="${1/nobody/nogroup}" --clear-groups --no-new-privs \
    --reset-env "${@:3}" 9>&-
}

listening() { grep -qsE ":$(printf %04X "$1") 0+:0000 0A " "$ROOT"/proc/net/tcp{,6}; }

# holds_lock PROCESS succeeds while that session, which has taken the host's lock, lasts.
holds_lock() { [[ /proc/$1/fd/9 -ef $LOCK ]]; }

# age_of PROCESS prints the gateway's age in seconds, or nothing.
age_of() { ps -o etimes= -p "$1" 2>/dev/null; }

# workspace VERB PLAN carries out or takes back a plan of the pending switch.
workspace() {
  local script switch
  script=$(<"$PENDING/workspace.sh")
  read -r switch <"$PENDING/id"
  as agent 600 bash --norc -c "$script" workspace "$1" "$VOLUME" "$switch" <"$PENDING/$2"
}

# work_dir empties the folder in which code from packages runs as nobody.
work_dir() {
  WORK=$RUNTIMES/.work
  rm -rf "$WORK"
  mkdir -p "$WORK"
}

# forget_switch [PATH...] removes the paths too.
# shellcheck disable=SC2120
forget_switch() { rm -rf "$@" "$PENDING" "$SCRATCH" "$ETC/next" "$ETC/previous"; }
