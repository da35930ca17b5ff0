# shellcheck shell=bash
# Makes the pending switch final.

[[ ! -s $PENDING/last.plan ]] || workspace apply last.plan || fail "a workspace could not be written"
[[ ! -e $PENDING/schedules ]] || : >"$RECORD/schedules-due"

disks=("$RECORD")
[[ ! -d $ETC/previous ]] || disks+=("$ETC")
sync -f "${disks[@]}"
mv "$PENDING/record.json" "$RECORD/record.json"
sync "$RECORD"

declare -A keep
mapfile -t names <"$PENDING/keep"
for name in "${names[@]}"; do keep[$FILES/$name]=1; done
garbage=("$RECORD/spent-seeds")
stored=("$FILES"/*)
# The runtime before this one stays, so that going back to it needs no download.
if [[ -e $ETC/previous/runtime && $(<"$ETC/previous/runtime") != "$(<"$ETC/live/runtime")" ]]; then
  keep[$RUNTIMES/$(<"$ETC/previous/runtime")]=1
  keep[$RUNTIMES/$(<"$ETC/live/runtime")]=1
  stored+=("$RUNTIMES"/*)
fi
for path in "${stored[@]}"; do
  [[ ${keep[$path]:-} ]] || garbage+=("$path")
done
# The release is in. What cannot be cleared away now, the next switch clears.
printf '%s\0' "${garbage[@]}" | xargs -0 rm -rf || true
forget_switch || true
