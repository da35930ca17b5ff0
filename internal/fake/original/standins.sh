# shellcheck shell=bash
# Every bash on a stand-in for an old server reads this first. It has a function for each command that would reach beyond its folder.

FAKE_UNIT=${CLAWUP_ROOT:?}/unit

id() { if [[ $1 == -un ]]; then echo "$FAKE_USER"; else echo 1000; fi; }
sudo() { [[ $FAKE_USER == root && ${*:1:4} == '-n -H -u ubuntu' ]] && FAKE_USER=ubuntu "${@:5}"; }
ss() { [[ ! -e $FAKE_UNIT/active && ! -e $FAKE_UNIT/stray ]] || echo 'LISTEN 0 511 127.0.0.1:18789'; }

env() (
  while [[ $1 == *=* ]]; do export "${1?}" && shift; done
  "$@"
)

# Here every file is ubuntu's.
find() { [[ " $* " == *' ! -user ubuntu '* ]] || command find "$@"; }

systemctl() {
  [[ $1 == --user && ${!#} == openclaw-gateway.service && $FAKE_USER == ubuntu && $XDG_RUNTIME_DIR == /run/user/1000 ]] || return 1
  case ${*:2:$#-2} in
  show*) return 0 ;;
  'is-enabled --quiet') test -e "$FAKE_UNIT/enabled" || return 1; return 0 ;;
  'is-active --quiet') test -e "$FAKE_UNIT/active" || return 3; return 0 ;;
  'disable --now') rm -f "$FAKE_UNIT/enabled" "$FAKE_UNIT/active" ;;
  enable) : >"$FAKE_UNIT/enabled" ;;
  start) : >"$FAKE_UNIT/active" ;;
  *) return 1 ;;
  esac
  echo "$2" >>"$FAKE_UNIT/log"
}
