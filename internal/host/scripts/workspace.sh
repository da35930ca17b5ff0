# shellcheck shell=bash
# Carries out a workspace plan, or takes one back. Arguments: "apply" or "undo", the volume, the switch's id.
#
# It runs as the agents' user, so no link that an agent made leads anywhere that the agent could not go.
# It overwrites nothing: what is in the way is moved to the scratch folder, and on to saved/ unless it is git's own.
# There, for entry N of the plan, N.begun says that work began, N.new is not in place, and N.was was displaced.
set -eu

volume=$2 switch=$3
scratch=$volume/scratch
cd "$volume/home"
mapfile -t plan

# entry LINE sets the fields. The path is relative to the home folder; old and new are hashes of git's versions.
entry() {
  IFS=$'\t' read -r n action mode old new path <<<"$1"
  at=$scratch/$n
  short=${path#.openclaw/workspaces/}
}

present() { [[ -e $1 || -L $1 ]]; }
is_dir() { [[ -d $1 && ! -L $1 ]]; }
is_file() { [[ -f $1 && ! -L $1 ]]; }
holds() { is_file "$1" && [[ $(sha256sum <"$1") == "$2 "* ]]; }
unlock() { [[ -w $1 && -x $1 ]] || chmod u+rwx "$1"; }
# If an agent has just made the target, that is kept under a numbered name.
move() { mv -T --backup=numbered "$1" "$2"; }

save() {
  local to=$volume/saved/$2/$short
  mkdir -p "${to%/*}"
  move "$1" "$to"
  printf 'saved\t%s\n' "$2/$short"
}

begin() {
  : >"$at.begun"
  if present "$path"; then
    ! is_dir "$path" || unlock "$path"
    unlock "${path%/*}"
    mv -T "$path" "$at.was"
  fi
}

apply_entry() {
  case $action in
  workspace)
    [[ -d $path ]] || mkdir -p "$path"
    unlock "$path"
    ;;
  remove) ! present "$path" || begin ;;
  unlink) [[ ! -L $path ]] || begin ;;
  prune) rmdir "$path" 2>/dev/null || true ;;
  dir)
    if is_dir "$path"; then
      unlock "$path"
    else
      begin
      mkdir -p "$path"
    fi
    ;;
  write | link)
    if [[ $action == write ]]; then
      install -m "$mode" "$volume/files/$new" "$at.new"
    else
      [[ ! -L $path || ! $path -ef ${path%/*}/$new ]] || return 0
      ln -s "$new" "$at.new"
    fi
    begin
    move "$at.new" "$path"
    ;;
  seed)
    # Whatever is at this path, or in its way, is the agent's memory.
    if ! present "$path" && mkdir -p "${path%/*}" 2>/dev/null; then
      install -m "$mode" "$volume/files/$new" "$at.new"
      : >"$at.begun"
      mv -T --no-clobber "$at.new" "$path" || present "$path"
    fi
    ;;
  esac
}

# save_edits looks at files only once they are displaced, so that an edit cannot slip in between look and move.
save_edits() {
  local -A sums
  local files=() file sum line
  cd "$scratch"
  for file in *.was; do
    ! is_file "$file" || files+=("$file")
  done
  if ((${#files[@]})); then
    while read -r sum file; do sums[$file]=$sum; done < <(sha256sum "${files[@]}")
  fi
  for line in "${plan[@]}"; do
    entry "$line"
    present "$at.was" || continue
    [[ $action != *link || ! -L $at.was ]] || continue
    sum=${sums[$n.was]:-none}
    [[ $sum == "$old" || $sum == "$new" ]] || save "$at.was" "$switch-$n"
  done
}

# withdraw takes the switch's own version out of the workspace, and saves what an agent made of it.
withdraw() {
  present "$at.new" || ! present "$path" || mv -T "$path" "$at.new"
  if present "$at.new" && ! holds "$at.new" "$new" && [[ $action != link || ! -L $at.new ]]; then
    save "$at.new" "$switch-$n-undone"
  fi
  present "$at.new" || : >"$at.new"
}

put_back() {
  local saved=$volume/saved/$switch-$n/$short
  if present "$at.was"; then
    if ! present "$path" && mkdir -p "${path%/*}"; then
      move "$at.was" "$path"
    else
      save "$at.was" "$switch-$n"
    fi
  elif present "$saved" && ! present "$path" && mkdir -p "${path%/*}"; then
    move "$saved" "$path"
    printf 'restored\t%s\n' "$switch-$n/$short"
  fi
}

undo_entry() {
  case $action in
  seed)
    if present "$at.new"; then
      :
    elif holds "$path" "$new"; then
      mv -T "$path" "$at.new"
    else
      # The agent has changed or deleted it already. That stands, and it is not seeded again.
      printf 'spent\t%s\n' "$short"
    fi
    return
    ;;
  write | link) withdraw ;;
  dir) rmdir "$path" 2>/dev/null || true ;;
  esac
  put_back
  rm "$at.begun"
}

if [[ $1 == apply ]]; then
  for line in "${plan[@]}"; do
    entry "$line"
    apply_entry
  done
  save_edits
else
  for ((i = ${#plan[@]} - 1; i >= 0; i--)); do
    entry "${plan[i]}"
    if [[ -e $at.begun ]]; then undo_entry; fi
  done
fi
