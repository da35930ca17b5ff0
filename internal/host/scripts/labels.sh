# shellcheck shell=bash
# Reads or replaces the labels of a machine that is the user's. It runs outside any session, with a lock of its own.
# Arguments: a verb, the labels that must be there, the new ones, the gateway's port and the wanted architecture.
set -euo pipefail
exec 2>&1
cd /

held=''
read_labels() {
  [[ -e $LABELS ]] || return 0
  held=$(<"$LABELS")
  held=${held//$'\n'/ }
  [[ $held ]] || held=empty
}

if [[ $1 == read ]]; then
  read_labels
  tell labels "$held"
  exit
fi

# check_user NAME ID [HOME] passes a user that is missing, or as setup.sh makes it.
check_user() {
  local table entry name id home
  for table in passwd group; do
    for entry in "$(getent "$table" "$1" || true)" "$(getent "$table" "$2" || true)"; do
      IFS=: read -r name _ id _ _ home _ <<<"$entry"
      [[ -z $entry || ($name == "$1" && $id == "$2" && (-z $home || $home == "${3:-$home}")) ]] ||
        fail "clawup needs the name $1 and the id $2, but /etc/$table has an entry of its own, $name with the id $id: change or remove it"
    done
  done
}

check_machine() {
  local arch=${HOSTTYPE/x86_64/x64}
  if [[ ${CLAWUP_LOCAL:-} ]]; then
    [[ $(tar --version) == *GNU* && $(mv --version) == *coreutils* ]] || fail "this computer needs GNU tar and coreutils, not BusyBox's"
  else
    [[ -d $ROOT/run/systemd/system ]] || fail "the machine does not run systemd, which clawup needs to keep the gateway up"
    command -v apt-get >/dev/null || fail "the machine has no apt-get: clawup runs on Debian and Ubuntu"
    arch=${arch/aarch64/arm64}
    [[ $arch == "$2" ]] || fail "the machine's processor is $arch, but its entry under machines means $2: set its arch"
    check_user agent 1900 "$AGENT_HOME"
    check_user checks 1901
  fi
  ! listening "$1" || fail "the gateway needs the port $1, on which something else listens: stop that first"
}

# The second test finds a machine that clawup has bought, and one whose data disk is not mounted.
check_unused() {
  [[ ! -d $VOLUME || -z $(find "$VOLUME/" -mindepth 1 -maxdepth 1 ! -name lost+found ! -name 'labels.json.new') ]] ||
    fail "/var/lib/clawup holds files but no labels, so it is not clawup's to take: move it aside"
  [[ ! -e $ETC ]] ||
    fail "clawup has been set up here, but its labels are gone: put /var/lib/clawup back, or remove /etc/clawup to start with no memory"
}

retire() {
  [[ -d $ETC ]] || return 0
  # The next apply that wants the host sets it up again.
  rm -f "$ETC/setup"
  systemctl disable --quiet "$GATEWAY" clawup-guard.timer clawup-guard.service clawup-volume.service
  systemctl stop "$GATEWAY" clawup-guard.timer
  # A hook may have left something running.
  if [[ ${CLAWUP_LOCAL:-} ]]; then sweep CLAWUP_AGENT_OF; else pkill -KILL -u agent || true; fi
  as agent 60 rm -f "$AGENT_HOME/.openclaw/secrets.json"{,.new}
  systemctl stop clawup-check.service 2>/dev/null || true
  rm -rf --one-file-system "$ROOT/var/cache/clawup" # the work repos' code
  # The config goes with the secrets, as it may hold a credential.
  rm -rf "$ETC"
  sync -f "${ETC%/*}" "$VOLUME"
}

# The labels go last, so that a purge that is cut short can be run again.
purge() {
  [[ -z ${CLAWUP_LOCAL:-} ]] || chmod -R u+rwX "$ROOT"
  find "$VOLUME/" -mindepth 1 -maxdepth 1 ! -name lost+found ! -name labels.json -print0 | xargs -0 rm -rf --one-file-system
  if [[ ${CLAWUP_LOCAL:-} ]]; then
    rm -rf --one-file-system "$RUNTIMES" "$ROOT"
  else
    rm "$LABELS"
    rmdir "$VOLUME" 2>/dev/null || true # it may be a disk of the user's
  fi
}

umask 077
exec 7>>"$ROOT/run/clawup-labels.lock"
flock --wait 600 7 || fail "another controller is still changing the host's labels"
read_labels
if [[ $held != "$2" ]]; then
  tell stale yes
  exit
fi

case $1 in
claim)
  check_unused
  check_machine "$4" "$5"
  (umask 022 && mkdir -p "${VOLUME%/*}")
  mkdir -p "$VOLUME"
  ;;
activate) check_machine "$4" "$5" ;;
retire) retire ;;
purge)
  purge
  exit
  ;;
esac
printf '%s\n' "$3" >"$LABELS.new"
sync "$LABELS.new"
mv "$LABELS.new" "$LABELS"
sync "$VOLUME/"
