# shellcheck shell=bash
# Tells whether a lone agent's link leads to its workspace. Arguments: both, relative to the home folder.

# shellcheck disable=SC2016
if as agent 60 bash --norc -c '[[ -L $1 && $1 -ef $2 ]]' link "$AGENT_HOME/$1" "$AGENT_HOME/$2"; then
  tell linked yes
fi
