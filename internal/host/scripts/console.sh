# shellcheck shell=bash
# Runs a person's command, or else a shell. Arguments: the agent, or nothing for root, and then the command.
# Root neither enters the agents' home nor reads a file in it, so an agent's profile runs only with an agent's rights.

agent=$1
shift
(($#)) || set -- bash
unset LC_ALL

if [[ -z $agent ]]; then
  if [[ ${CLAWUP_LOCAL:-} ]]; then
    echo "clawup: a host on this computer has no root of its own; leave out --root" >&2
    exit 1
  fi
  export HOME=$ROOT/root LANG=C.UTF-8
  cd "$HOME" 2>/dev/null || cd / || exit
  "$@"
  exit
fi

cd / || exit
set -- bash "$INSTALLED/gateway.sh" console "$agent" "$@"
if [[ ${CLAWUP_LOCAL:-} ]]; then
  exec "$@"
fi
setpriv --reuid=agent --regid=agent --clear-groups --no-new-privs --reset-env env LANG=C.UTF-8 "$@"
