# shellcheck shell=bash
# Runs cargo.sh, the first argument, on the volume as the agents' user. The other arguments are that script's.
# From the first place-* until placed or take-back, a mark says that memory may be half replaced.

cargo() { as agent 86400 env LC_ALL=C bash --norc -c "$1" cargo "$VOLUME" "${@:2}"; }

drop_mark() {
  sync -f "$RECORD"
  rm -f "$RECORD/placing"
  sync "$RECORD"
}

case $2 in
unpack)
  install -d -m 700 -o agent "$VOLUME/incoming"
  cargo "$@"
  ;;
place-*)
  : >"$RECORD/placing"
  sync -f "$RECORD"
  cargo "$@"
  ;;
placed) drop_mark ;;
take-back)
  [[ -e $RECORD/placing ]] || exit 0
  cargo "$@"
  drop_mark
  ;;
*) cargo "$@" ;;
esac
