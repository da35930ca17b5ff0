# shellcheck shell=bash
# Installs the users, the firewall and the units, from the archive on standard input.
# Argument: the volume's device. With none the machine is the user's, and is still there once its host is retired.

rm -f "$ETC/setup"
[[ $1 ]] || grep -qs '"machine":' "$LABELS" || fail "another apply has just retired the host"

if [[ ${CLAWUP_LOCAL:-} ]]; then
  tar -x --touch --no-same-owner -C "$ROOT/" usr
  mkdir -p "$ETC/live" "$RUNTIMES"
  exit
fi
tar -x --touch --no-same-owner -C "$ROOT/"

missing=()
for need in curl:curl git:git nft:nftables; do
  command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done
if ((${#missing[@]})); then
  apt=(apt-get -qy -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3)
  "${apt[@]}" update || true
  DEBIAN_FRONTEND=noninteractive "${apt[@]}" install --no-install-recommends ca-certificates "${missing[@]}" ||
    fail "apt could not install ${missing[*]}"
fi

# The ids are fixed, so that what is on the volume has the same owner on the next machine.
add_user() {
  getent group "$1" >/dev/null || groupadd --gid "$2" "$1"
  getent passwd "$1" >/dev/null || useradd --uid "$2" --gid "$2" --shell /bin/bash "${@:3}" "$1"
}
add_user agent 1900 --no-create-home --home-dir "$AGENT_HOME"
add_user checks 1901 --create-home

install -d -m 750 -g agent "$ETC"
mkdir -p "$ETC/live" "$RUNTIMES" "$VOLUME"

nft -f "$ROOT/etc/clawup-firewall.nft" || fail "the firewall's rules did not load"
systemctl daemon-reload
systemctl enable --quiet clawup-firewall.service clawup-volume.service clawup-guard.service clawup-guard.timer "$GATEWAY"
systemctl start clawup-guard.timer
