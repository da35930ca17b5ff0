# shellcheck shell=bash
# Keeps a stopped gateway from starting again, even at boot, or lets it. Argument: halt or resume.
# The gateway's unit does not start without its config.

if [[ $1 == halt ]]; then
  mv "$ETC/live/openclaw.json" "$ETC/halted.json"
elif [[ ! -e $ETC/live/openclaw.json ]]; then
  mv "$ETC/halted.json" "$ETC/live/openclaw.json"
fi
sync -f "$ETC"
