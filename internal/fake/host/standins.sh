# shellcheck shell=bash disable=SC2034
# Every bash on a stand-in host reads this first. It has a function for each command that would reach beyond the
# host's folder. PATH holds only plain file tools, so a command that is missing here fails.

: "${CLAWUP_ROOT:?}"
HOSTTYPE=$FAKE_HOSTTYPE

# ask WORD... hands a command to the Go side, and takes on its output and status.
ask() {
  local line status lines
  exec {line}<>"/dev/tcp/127.0.0.1/$FAKE_PORT"
  printf '%s\n' "$FAKE_TOKEN $*" >&"$line"
  read -r status <&"$line"
  mapfile lines <&"$line"
  exec {line}>&-
  printf '%s' "${lines[@]}"
  return "$status"
}

sudo() { "${@:2}"; }
# While the host's folder has the file hooks-hang, a hook uses up its time at once.
timeout() {
  FAKE_LIMIT=$2 "${@:3}" || return
  [[ " $* " != *' hook '* || ! -e $CLAWUP_ROOT/hooks-hang ]] || ! ((SECONDS += $2))
}
setpriv() {
  while [[ $1 == --* ]]; do shift; done
  "$@"
}
install() {
  local args=()
  while (($#)); do
    if [[ $1 == -[og] ]]; then shift; else args+=("$1"); fi
    shift
  done
  command install "${args[@]}"
}

# Most of a test's time goes to starting programs, so these three start none where that changes nothing.
rm() {
  local path
  for path in "${@:2}"; do
    [[ $path == --one-file-system || ($path != -* && ! -e $path && ! -L $path) ]] || { command rm "$@"; return; }
  done
  [[ $1 == -f || $1 == -rf ]] || command rm "$@"
}
mkdir() {
  local path
  for path in "${@:2}"; do
    [[ -d $path ]] || { command mkdir "$@"; return; }
  done
  [[ $1 == -p ]] || command mkdir "$@"
}
env() (
  [[ ${1:-} == [A-Za-z]*=* ]] || exec env "$@"
  while [[ $1 == *=* ]]; do
    export "${1?}"
    shift
  done
  exec "$@"
)

chown() { :; }
getent() { :; }
nft() { :; }
cloud-init() { :; }
sync() { :; }
dd() { :; }

# A folder's file .free-mb says how much room its disk has.
stat() { if [[ $1 == --file-system && -s ${!#}/.free-mb ]]; then echo "$(<"${!#}/.free-mb") 40000 1048576"; else command stat "$@"; fi; }

# A check is a process group with a time limit, and none of the unit's other limits. It has this machine's programs.
# One that leaves the file .oom in its folder has had a process killed for want of memory.
FAKE_CHECK=$CLAWUP_ROOT/run/check

systemd-run() {
  [[ " $* " != *' --unit=clawup-preview.service '* ]] || { mkdir "$CLAWUP_ROOT/run/clawup-preview" && echo "$*" >"$CLAWUP_ROOT/run/preview-unit" && "${@: -3}"; return; }
  [[ " $* " == *' --wait '* ]] || { ask spawn "${!#}" && return; }
  local variables=() seconds folder status=0 result=exit-code
  while [[ $1 == --* ]]; do
    case $1 in
    --setenv=*) variables+=("${1#*=}") ;;
    --property=RuntimeMaxSec=*) seconds=${1##*=} ;;
    --working-directory=*) folder=${1#*=} ;;
    esac
    shift
  done
  "$FAKE_ENV" -i -C "$folder" "${variables[@]}" timeout "$seconds" "$@" &
  echo $! >"$FAKE_CHECK.pid"
  wait $! || status=$?
  kill -KILL -- -$! 2>/dev/null
  rm -f "$FAKE_CHECK.pid"
  case $status in 0) result=success ;; 124) result=timeout ;; esac
  if [[ -e $folder/.oom ]] && rm "$folder/.oom"; then result=oom-kill; fi
  echo "$result" >"$FAKE_CHECK.result"
  return "$status"
}

systemctl() {
  case "$1 ${!#}" in
  'show clawup-check.service') cat "$FAKE_CHECK.result" ;;
  'stop clawup-check.service') [[ ! -s $FAKE_CHECK.pid ]] || kill -KILL -- "-$(<"$FAKE_CHECK.pid")" ;;
  *' clawup-check.service') ;;
  *) ask systemctl "$@" ;;
  esac
}
journalctl() { ask journalctl; }
ps() { ask ps; }

# A device is a file that names the volume's folder. Mounting moves that folder into the host's.
blkid() { [[ -d $(<"${!#}")/lost+found ]] || return 2; }
mkfs.ext4() {
  rm -rf "$(<"${!#}")"
  mkdir -p "$(<"${!#}")/lost+found"
}
mount() { blkid "${*: -2:1}" && mv -T "$(<"${*: -2:1}")" "${!#}"; }
mountpoint() { [[ -d ${!#}/lost+found ]]; }
blockdev() { ask blockdev; }
resize2fs() { ask resize2fs; }

# The pinned checksums are those of the real downloads.
sha256sum() { if [[ ${1:-} == --check ]]; then read -r _ && ask checksum; else command sha256sum "$@"; fi; }
sha512sum() { read -r _ && ask checksum; }

# program PATH COMMAND writes one that runs a function of this file.
program() { command install -D /dev/stdin "$1" <<<"#!$BASH"$'\n'"$2"' "$@"'; }

# Any other program prints how it was called, and its environment.
fake_program() {
  printf '%s\n' "$*"
  "$FAKE_ENV"
}

curl() {
  local url
  if [[ ${!#} == sums ]]; then
    printf '%064d\n' 0 >sums
    return
  fi
  read -r _ _ url
  ask download "$url" && ask pack "$url" "$PWD/${!#}"
}

# Of Node's work, only the listing of what a skill needs is not OpenClaw's or npm's.
fake_node() { [[ $1 != -p ]] || cat; }

fake_npm() {
  local file=${!#} bin=${*: -2:1}/bin name
  [[ " $* " == *" install "* ]] || return 0
  ask install || return
  file=${file%.tgz}
  case $file in
  ./openclaw-*) program "$bin/openclaw" "fake_openclaw ${file#./openclaw-}" ;;
  *) for name in claude codex amp; do [[ $file != *$name* ]] || program "$bin/$name" "fake_program $name"; done ;;
  esac
}

fake_openclaw() {
  local id=${4:-} projects=${OPENCLAW_STATE_DIR:-}/npm/projects
  id=${id#npm:} id=${id##*/} id=${id%@*} id=${id%-plugin}
  case "$2 $3" in
  'gateway run')
    if [[ ${4:-} == --port ]]; then # a preview's, which gets whatever port is free
      id=$(ask preview "$HOME") || { echo "$id" && return 78; }
      echo "$id" >"$HOME/port"
      exec sleep 900
    fi
    printf '%s\0' "$1"
    "$FAKE_ENV" -0
    ;;
  'plugins install')
    mkdir -p "$projects/$id"
    ask plugin "$4" >"$projects/$id/package-lock.json" && printf '"%s": {\n' "$id" >"$OPENCLAW_CONFIG_PATH"
    ;;
  'plugins uninstall') rm -r "${projects:?}/$id" ;;
  'skills install') ask download "$4" && mkdir -p "$HOME/.openclaw/skills/$id" && printf '%s\n' "${*:4}" >"$HOME/.openclaw/skills/$id/SKILL.md" ;;
  'skills list') ask skill-needs ;;
  *) ask validate ;;
  esac
}

# The system's packages are the files in one folder, each of which says "auto" or "manual". None depends on another.
FAKE_PACKAGES=$CLAWUP_ROOT/var/lib/packages

dpkg() { :; }
dpkg-query() {
  if (($# == 4)); then
    [[ -e $FAKE_PACKAGES/$4 ]] && echo 'installed 1'
  else
    find "$FAKE_PACKAGES" -type f -printf 'installed %f\n'
  fi
}
apt-mark() {
  local name
  for name in "${@:2}"; do echo "$1" >"$FAKE_PACKAGES/$name"; done
}
apt-get() {
  local all=" $* " names
  mkdir -p "$FAKE_PACKAGES"
  read -ra names <<<"${all##* --allow-downgrades }"
  case $all in
  *' autoremove '*) (cd "$FAKE_PACKAGES" && grep -lx auto -- *) | sed 's/^/Remv /' ;;
  *' --simulate '*) printf 'Inst %s (1)\n' "${names[@]}" ;;
  *' install '*) ask install && apt-mark manual "${names[@]}" ;;
  *' remove '*) read -ra names <<<"${all##* remove }" && (cd "$FAKE_PACKAGES" && rm "${names[@]}") ;;
  esac
}

if [[ ${FAKE_TRACE:-} ]]; then
  exec {BASH_XTRACEFD}>>"$FAKE_TRACE"
  set -x
fi
