# shellcheck shell=bash
# Makes the pending switch final.

[[ ! -s $PENDING/last.plan ]] || workspace apply last.plan || fail "a workspace could not be written"
[[ ! -e $PENDING/schedules ]] || : >"$RECORD/schedules-due"

disks=("$RECORD")
[[ ! -d $ETC/previous ]] || disks+=("$ETC")
sync -f "${disks[@]}"
mv "$PENDING/record.json" "$RECORD/record.json"
# The release is in, so nothing after this is a reason to call it failed.
set +e
sync "$RECORD"

if [[ -e $PENDING/restart ]]; then
  # shellcheck source=SCRIPTDIR/snapshot.sh
  source "$PENDING/snapshot.sh"
  state commit
fi

declare -A keep=(["$RUNTIMES/tools"]=1)
mapfile -t names <"$PENDING/keep"
for name in "${names[@]}"; do keep[$FILES/$name]=1; done
garbage=("$RECORD/spent-seeds" "$RECORD/rejected")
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
# A command line has room for only so many.
while ((${#garbage[@]} > 500)); do
  rm -rf "${garbage[@]:0:500}"
  garbage=("${garbage[@]:500}")
done
forget_switch "${garbage[@]}" || true
