# shellcheck shell=bash
# Tells what the host holds. It changes nothing, and on a sound host it starts no program, as it runs so often.

tell arch "$HOSTTYPE"
tell_file setup "$ETC/setup"
tell_file runtime "$ETC/live/runtime"
tell_file provisioned "$ETC/live/provisioned"
[[ ! -e $ETC/untidy ]] || tell untidy yes
for folder in "$RUNTIMES"/tools/*; do tell program "${folder##*/}"; done
if [[ -e $ETC/live/openclaw.json ]]; then
  # read stops early only at a NUL, which no sound config has.
  ! IFS= read -r -d '' config <"$ETC/live/openclaw.json" || config=damaged
  tell config "${config//$'\n'/$'\nconfig\t'}"
fi

if [[ -z ${CLAWUP_LOCAL:-} && -d $RECORD && $(</proc/self/mounts) == *" $VOLUME "* ]] || mountpoint -q "$VOLUME"; then
  tell mounted yes
  [[ ! -e $RECORD/record.json ]] || tell record "" # so that an empty record does not pass for none
  tell_file record "$RECORD/record.json"
  tell_file rejected "$RECORD/rejected"
  tell_file spent "$RECORD/spent-seeds"
  [[ ! -e $PENDING/record.json && ! -e $RECORD/placing ]] || tell pending yes
  [[ ! -e $RECORD/schedules-due ]] || tell schedules-due yes
fi
