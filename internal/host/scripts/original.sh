# shellcheck shell=bash
# Works on a server of the original tool, as the user whose gateway runs there.
# Arguments: check, stop or resume; or carry, then cargo.sh and its verb.
set -eu -o pipefail

STATE=$ROOT/home/ubuntu/.openclaw
UNIT=openclaw-gateway.service
# It has the verbs that take a stop back. A second stop, after a run that was killed, leaves it as it is.
UNDO=$STATE/stopped-by-clawup-import
cd /

# A reason goes to standard error, since standard output may be an archive.
refuse() {
  echo "$1" >&2
  exit 1
}

owner() {
  if [[ $(id -un) == ubuntu ]]; then "$@"; else sudo -n -H -u ubuntu "$@"; fi
}

unit() { owner env "XDG_RUNTIME_DIR=/run/user/$(id -u ubuntu)" systemctl --user "$@" "$UNIT"; }
listens() { [[ $(ss -Hltn 'sport = :18789') ]]; }

case $1 in
check)
  owner true || refuse "this login cannot act as the user ubuntu; log in as ubuntu or root"
  if ! owner test -d "$STATE/workspace" || owner test -L "$STATE/workspace"; then
    refuse "there is no folder ~ubuntu/.openclaw/workspace, or it is a link; is this the agent's server?"
  fi
  closed=$(owner find "$STATE/workspace" ! -type l ! -user ubuntu ! -readable -print -quit 2>/dev/null || true)
  [[ ! $closed ]] || refuse "ubuntu cannot read $closed; give it to that user with chown"
  unit show --property=Id >/dev/null || refuse "the systemd of the user ubuntu does not answer; start it with loginctl enable-linger ubuntu"
  if ! unit is-active --quiet && listens; then
    refuse "a gateway runs there that is not the user unit $UNIT; stop it by hand, so that it does not start at boot either"
  fi
  ! owner test -e "$UNDO" || tell stopped yes
  # du also fails for a folder that the agent has closed to itself, which the copy opens.
  tell kilobytes "$(owner du -sk "$STATE/workspace" 2>/dev/null | cut -f1 || true)"
  ;;
stop)
  verbs=()
  ! unit is-enabled --quiet || verbs+=(enable)
  ! unit is-active --quiet || verbs+=(start)
  if ((${#verbs[@]})); then
    owner test -s "$UNDO" || echo "${verbs[*]}" | owner tee "$UNDO" >/dev/null
    unit disable --now
  fi
  if unit is-active --quiet || listens; then refuse "the gateway still runs"; fi
  ;;
resume)
  owner test -e "$UNDO" || exit 0
  for verb in $(owner cat "$UNDO"); do
    case $verb in enable | start) unit "$verb" ;; esac
  done
  owner rm "$UNDO"
  ;;
carry) owner env LC_ALL=C bash --norc -c "$2" cargo "$STATE" "$3" workspace ;;
esac
