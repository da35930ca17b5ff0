# shellcheck shell=bash
# Every bash on a machine that is the user's reads this first. Such a machine may have users of its own, and a sudo
# that wants a password.
# shellcheck source=SCRIPTDIR/standins.sh
source "${BASH_ENV%/*}/standins.sh"

getent() { grep -sE "^($2:|[^:]*:[^:]*:$2:)" "$CLAWUP_ROOT/etc/$1"; }
groupadd() { :; }
useradd() { :; }
pkill() { :; }
declare -F apt-get >/dev/null || apt-get() { :; }

sudo() {
  if [[ -e $CLAWUP_ROOT/etc/sudo-asks ]]; then
    echo "sudo: a password is required" >&2
    return 1
  fi
  echo "Welcome" # as a login script may
  "${@:2}"
}
