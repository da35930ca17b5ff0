# shellcheck shell=bash disable=SC2154
# Moves Git objects in and out for one run. Arguments: a verb, the run's key, its repo, and the verb's own.
# The mirror holds only what the controller fetched. Each commit of an agent has a folder of objects to itself,
# so that checks never see one that was refused.

verb=$1
pick "$2" "$3"
shift 3
MOST=$((16 << 20)) # bytes of a commit

tell_state
going || exit 0
exec 7<"$run"
flock 7

if [[ ! -d $CACHE/copies ]]; then
  mkdir -p "$CACHE"
  install -d -m 700 "$CACHE/caches"
  install -d -m 750 -g agent "$CACHE/repos" "$CACHE/copies"
fi

need_room() {
  room
  ((free_mb > 1024)) || { sweep_runs && room; }
  ((free_mb > 512)) || fail "the machine's disk is full"
}

# as_agent FUNCTION ARGUMENT... keeps all that it may print from passing for a fact.
as_agent() { as agent 900 bash --norc -c "$(call "$@")" </dev/null 2> >(tail -c 4000 | sed 's/^/  /' >&2) 7<&-; }

# gather FOLDER prints the id of the working copy's tree, and a pack of the objects that the mirror lacks.
# shellcheck disable=SC2317
gather() {
  set -e
  export GIT_CONFIG_NOSYSTEM=1 # Git LFS, if installed, would leave pointers to files that nothing uploads
  cd "$1"
  rm -f .git/index.lock
  local tree git=(git --git-dir=.git --work-tree=. -c core.fsmonitor=false -c core.hooksPath=/dev/null)
  "${git[@]}" add --all >&2
  tree=$("${git[@]}" write-tree)
  echo "$tree"
  "${git[@]}" pack-objects --revs --local --stdout --quiet <<<"$tree"
}

# move_onto FOLDER HEAD BASE leaves the head's changes staged on top of the base, and prints the paths that conflict.
# shellcheck disable=SC2317
move_onto() {
  set -e
  export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
  cd "$1"
  rm -f .git/index.lock
  git reset --quiet --hard "$3"
  git clean --quiet -ffdx
  git -c user.name=clawup -c user.email=clawup@localhost merge --quiet --squash "$2" >&2 || [[ $(git ls-files --unmerged) ]]
  git diff -z --name-only --diff-filter=U
  git add --all >&2
  rm -f .git/{SQUASH,MERGE}_MSG
}

# only_by AUTHOR HEAD BASE succeeds if nobody else has written or committed anything on the branch.
# The name counts too, since clawup may work with a person's token, and so with their address.
only_by() {
  local authors author
  authors=$(in_mirror log --format='%an <%ae>%n%cn <%ce>' "$2" "^$3") || fail "the branch's commits could not be read"
  while IFS= read -r author; do [[ $author == "$1" ]] || return; done <<<"$authors"
}

# unresolved DIFF... prints each path that had a conflict, and to which the diff adds a marker.
unresolved() {
  local path
  while IFS= read -r -d '' path; do
    if GIT_LITERAL_PATHSPECS=1 "$@" --patch --text --unified=0 -- "$path" | grep -aE '^\+(<{7,}|>{7,})( |$)' >/dev/null; then printf '%s\0' "$path"; fi
  done <"$copy.rebased"
}

# tell_bytes NAME tells standard input, up to one byte more than a commit may have.
tell_bytes() {
  printf '%s\t' "$1"
  head -c $((MOST + 1)) | base64 --wrap=0
  echo
}

case $verb in
part) # the name of a part of a pack, which is on standard input
  need_room
  mkdir -p "$copy"
  cat >"$copy.part-$1"
  ;;
prepare) # the head, the base, and the pack's name, if its last part is on standard input
  [[ ! -e $copy.ready ]] || exit 0
  need_room
  if [[ ! -d $mirror/refs/last ]]; then
    (lock_runs && in_mirror init --quiet --bare --template= && mkdir -p "$mirror/refs/last")
  fi
  if [[ $3 ]]; then
    cat "$copy.part-$3"-* - | in_mirror index-pack --stdin --fix-thin >/dev/null || fail "the repo could not be stored on the host"
  fi
  # The last refs outlast the run, and make the next fetch small.
  printf 'update refs/%s %s^{commit}\n' "runs/$key/head" "$1" "runs/$key/base" "$2" last/head "$1" last/base "$2" |
    in_mirror -c core.filesRefLockTimeout=5000 update-ref --stdin || fail "the repo lacks the commit"
  touch "$mirror"
  discard "$copy" "$copy".*
  install -d -m 700 -o agent -g agent "$copy"
  as_agent check_out "$copy" "$1" "$2" "$mirror/objects" >/dev/null || fail "the working copy could not be made"
  : >"$copy.ready"
  ;;
rebase) # the head and the base
  [[ -e $copy.ready ]] || fail "the working copy is gone"
  if [[ ! -e $copy.rebased ]]; then
    common=$(in_mirror merge-base "$1" "$2") || (($? == 1)) || fail "the branch's commits could not be read"
    [[ $common ]] || { tell unrelated yes && exit; }
    [[ $common != "$2" ]] || { tell current yes && exit; }
    need_room
    as_agent move_onto "$copy" "$1" "$2" | head -c "$MOST" >"$copy.conflicts" || fail "Git could not put the branch on its new base"
    mv "$copy.conflicts" "$copy.rebased"
  fi
  tell_bytes conflicts <"$copy.rebased"
  ;;
commit) # the head, the author's name, address and date, and the new base of a rebase; the message is on standard input
  [[ -e $copy.ready ]] || fail "the working copy is gone"
  # On the wrong parent, the copy's files would take back or repeat all that the base has gained.
  if [[ $5 ]]; then [[ -e $copy.rebased ]]; else [[ ! -e $copy.rebased ]]; fi || fail "the rebase of the working copy is unfinished"
  parents=(-p "${5:-$1}")
  [[ ! $5 ]] || only_by "$2 <$3>" "$1" "$5" || parents=(-p "$1" -p "$5")
  need_room
  message=$(cat)
  discard "$copy.new"
  mkdir -p "$copy.new/pack"
  status=0
  as_agent gather "$copy" | head -c $((MOST + 1)) >"$copy.new/gathered" || status=$?
  if (($(stat --format %s "$copy.new/gathered") > MOST)); then
    tell large yes
    exit
  fi
  ((status == 0)) || { tell unreadable yes && exit; }
  tree=$(head -c 40 "$copy.new/gathered" | tr -dc 0-9a-f)
  export GIT_OBJECT_DIRECTORY=$copy.new GIT_ALTERNATE_OBJECT_DIRECTORIES=$mirror/objects \
    GIT_{AUTHOR,COMMITTER}_NAME="$2" GIT_{AUTHOR,COMMITTER}_EMAIL="$3" GIT_{AUTHOR,COMMITTER}_DATE="$4"
  tail -c +42 "$copy.new/gathered" | in_mirror index-pack --stdin --strict &>/dev/null || { tell unreadable yes && exit; }
  rm "$copy.new/gathered"
  commit=$(in_mirror commit-tree "${parents[@]}" "$tree" <<<"$message")
  tell commit "$commit"
  # A diff that is cut short ends on a broken pipe, and the controller refuses it by its length.
  diff=(in_mirror diff-tree -r --no-renames --ignore-submodules=none "${5:-$1}" "$commit")
  "${diff[@]}" -z --name-only | tell_bytes paths || tell cut yes
  "${diff[@]}" --raw | sed -En '/^:(160000|[0-7]+ 160000) /s/^[^\t]*/submodule/p'
  "${diff[@]}" --patch --text --unified=0 | sed -n 's/^+//p' | tell_bytes added || tell cut yes
  [[ ! $5 ]] || unresolved "${diff[@]}" | tell_bytes unresolved
  [[ -d $copy.$commit ]] || mv -T "$copy.new" "$copy.$commit"
  ;;
pack) # the head, the commit, and the new base of a rebase
  [[ -d $copy.$2 ]] || fail "the commit is gone"
  printf 'pack\t'
  printf '%s\n' "$2" "^$1" ${3:+"^$3"} | GIT_ALTERNATE_OBJECT_DIRECTORIES=$copy.$2 in_mirror pack-objects --revs --stdout --quiet | base64 --wrap=0
  ;;
esac
