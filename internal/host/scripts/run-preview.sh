# shellcheck shell=bash disable=SC2153,SC2154
# What a preview reads of the host, and what it leaves there. Arguments: a verb, and its own.

# held fails while a release goes in or out, since its parts may then be of two.
held() {
  local record
  [[ ! -e $PENDING/record.json && -e $ETC/live/openclaw.json ]] && record=$(<"$RECORD/record.json") || return
  printf 'record\t%s\nsecrets\t%s\nruntime\t%s\n' "$record" "$(<"$ETC/live/secrets.json")" "$(<"$ETC/live/runtime")"
  tell config "$(base64 --wrap=0 "$ETC/live/openclaw.json")"
  for hash; do
    [[ -e $FILES/$hash ]] && tell file "$(base64 --wrap=0 "$FILES/$hash")" || return
  done
  [[ ! -e $PENDING/record.json && $record == "$(<"$RECORD/record.json")" ]]
}

case $1 in
held) # the hashes of git's files to tell
  ! held "${@:2}" 2>/dev/null || tell settled yes
  ;;
spend) # the run's key, and the name of the tokens' record; standard input has a line for the run's record and one for that
  pick "$2"
  lock_runs
  [[ -d $run ]] || sweep_runs
  mkdir -p "$run"
  : >"$run/ended" # first, so that it never counts as under way
  for name in run "$3.tokens"; do
    IFS= read -r line
    printf '%s' "$line" >"$run/new" || fail "the volume is full"
    sync "$run/new"
    mv "$run/new" "$run/$name.json"
  done
  ;;
esac
