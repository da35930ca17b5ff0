# shellcheck shell=bash
# Runs the script in its argument as the agents' user.

as agent 60 env LC_ALL=C bash --norc -c "$1" clawup "$VOLUME"
