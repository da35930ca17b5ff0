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
timeout() { "${@:3}"; }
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

chown() { :; }
getent() { :; }
nft() { :; }
git() { :; }
cloud-init() { :; }
sync() { :; }
dd() { :; }

systemctl() { ask systemctl "$@"; }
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
sha256sum() { if [[ ${1:-} == --check ]]; then cat >/dev/null && ask checksum; else command sha256sum "$@"; fi; }
sha512sum() { cat >/dev/null && ask checksum; }

program() {
  mkdir -p "${1%/*}"
  printf '#!%s\n%s "$@"\n' "$BASH" "$2" >"$1"
  chmod +x "$1"
}

curl() {
  if [[ ${!#} == */startupz ]]; then
    ask started
  else
    cat >/dev/null
    program download/bin/npm fake_npm
    tar -czf "${!#}" download
  fi
}

fake_npm() {
  local version=${!#}
  version=${version#./openclaw-}
  [[ " $* " == *" install "* ]] || return 0
  ask install && program "${*: -2:1}/bin/openclaw" "fake_openclaw ${version%.tgz}"
}

fake_openclaw() {
  if [[ $2 == gateway ]]; then
    printf '%s\0' "$1"
    "$FAKE_ENV" -0
  else
    ask validate
  fi
}

if [[ ${FAKE_TRACE:-} ]]; then
  exec {BASH_XTRACEFD}>>"$FAKE_TRACE"
  set -x
fi
