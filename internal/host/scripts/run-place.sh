# shellcheck shell=bash disable=SC2154
# Keeps one run's place and records. Arguments: a verb, the run's key, its repo, and the verb's own.

verb=$1
pick "$2" "$3"
shift 3
lock_runs

# keep NAME writes a record from standard input, unless another controller was first.
keep() {
  [[ ! -e $run/$1 ]] || return 0
  cat >"$run/new" || fail "the volume is full"
  sync "$run/new"
  mv "$run/new" "$run/$1"
  sync "$run"
}

tell_record() { tell record "${1##*/} $(<"$1")"; }

# set_place AGENT LEASE TURN writes over the first line, which alone counts. A file that was emptied first could be read
# in that state, and stay so on a full volume.
set_place() { echo "$*" 1<>"$PLACES/$key"; }

# renew [SECONDS] extends the lease, and sets how long a turn keeps the place by itself.
renew() {
  local agent turn
  going && read -r agent _ turn <"$PLACES/$key" || return 0
  [[ ! ${1:-} ]] || turn=$((EPOCHSECONDS + $1))
  set_place "$agent" $((EPOCHSECONDS + LEASE)) "$turn"
}

held_by() { holds "${2##*/}" && [[ $holder == "$1" ]]; }

# take_place AGENT LIMIT also waits for the agent's other run on the subject, since they share a session.
take_place() {
  local place taken=0
  ! holds "$key" || return 0
  ! draining || return
  for place in "$PLACES"/*; do
    held_by "$1" "$place" || continue
    [[ ${place##*/} != "${key%-*}"-* ]] || return
    ((++taken))
  done
  ((taken < $2)) && set_place "$1" 0 0
}

# need_volume leaves the last of the volume to the agents' memory.
need_volume() {
  room "$RECORD"
  ((free_mb > 256)) || { sweep_runs && room "$RECORD"; }
  ((free_mb > 256)) || fail "the volume is nearly full: raise volumeSize"
}

# tell_objects COMMIT... says whether the mirror has them, and else what it has.
tell_objects() {
  [[ -d $mirror/refs/last ]] || return 0
  if in_mirror rev-list --objects --quiet "$@" --not --all 2>/dev/null; then
    tell fetched yes
  else
    in_mirror for-each-ref --count=100 --format='have%09%(objectname)'
  fi
}

case $verb in
open) # the agent, its limit, and the commits; the run's record is on standard input
  [[ -e $ETC/live/openclaw.json ]] || fail "the host has no release"
  need_agent "$1"
  [[ -d $run ]] || { need_volume && mkdir "$run"; }
  keep run.json
  tell_state
  if going; then
    take_place "$1" "$2" || exit 0
    renew
  fi
  exec 8<&-
  tell placed yes
  tell copy "$copy"
  for file in "$run"/*.json; do tell_record "$file"; done
  if [[ -e $copy.ready ]]; then tell ready yes; elif (($# > 2)); then tell_objects "${@:3}"; fi
  ;;
renew)
  renew
  tell_state
  ;;
leave) # For a run that could not be prepared. It can be opened again.
  if going && read -r agent _ turn <"$PLACES/$key"; then set_place "$agent" "$EPOCHSECONDS" "$turn"; fi
  discard "$copy".part-*
  ;;
keep) # the record's name, and how long a turn keeps the place from now
  tell_state
  [[ -e $run/run.json ]] || exit 0
  renew "$2"
  keep "$1.json"
  tell_record "$run/$1.json"
  ;;
cancel) # the agent
  [[ ! -e $run/run.json || -e $run/ended ]] || : >"$run/cancelled"
  # Until it is ended, a run that has had a place takes it back, so that no other starts in the session that is aborted.
  owner=yes
  for place in "$PLACES/${key%-*}"-*; do
    if [[ $place != "$PLACES/$key" ]] && held_by "$1" "$place"; then owner=; fi
  done
  if [[ $owner && -e $PLACES/$key ]]; then
    set_place "$1" $((EPOCHSECONDS + LEASE)) 0
    tell owner yes
  fi
  for file in "$run"/*.json; do tell_record "$file"; done
  ;;
end) # how it went, if the one who ends it knows
  if [[ -e $run/run.json && ! -e $run/ended ]]; then
    case $1 in finished | failed) : >"$run/$1" ;; esac
    : >"$run/ended"
  fi
  # A deploy that waits may switch the machine off as soon as the place is free, so then that comes last.
  if draining; then
    exec 8<&-
    drop_copies || true # the next sweep tries again
    lock_runs
    rm -f "$PLACES/$key"
    exit
  fi
  rm -f "$PLACES/$key"
  exec 8<&-
  drop_copies
  sweep_runs
  [[ ! -d $mirror ]] || in_mirror -c gc.packRefs=false -c gc.autoDetach=false gc --auto --quiet || true
  ;;
forget) # Only what the run cost is kept, under another name, so that its id is free again.
  [[ -e $run/ended ]] || exit 0
  find "$run" -mindepth 1 -maxdepth 1 ! -name run.json ! -name '*.tokens.json' ! -name ended ! -name cancelled ! -name finished ! -name failed -print0 | xargs -0 -r rm -rf
  mv -T "$run" "$RUNS/forgotten-$key-$EPOCHSECONDS$RANDOM"
  ;;
esac
