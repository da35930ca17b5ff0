# shellcheck shell=bash
# Keeps snapshots of OpenClaw's state, which does not downgrade. Arguments: a verb, the volume, the switch's id, and the verb's own.
#
# It runs as the agents' user, while the gateway is stopped. Each verb can be cut short and run again. In snapshots/:
#   before-ID     the state as the switch found it, until the switch is committed or taken back
#   VERSION       the state as that version of OpenClaw left it
#   displaced-ID  what a rollback or a revert took out
set -eu
shopt -s nullglob dotglob

state=$2/home/.openclaw snapshots=$2/snapshots switch=$3
before=$snapshots/before-$switch
mark=clawup-version # travels with the state, so it holds also for a copy on another volume

# list FOLDER fills entries. Memory is never rewound, and a log tells why a release failed.
list() {
  entries=()
  for entry in "$1"/*; do
    case ${entry##*/} in workspace | workspaces | logs | secrets.json*) ;; *) entries+=("$entry") ;; esac
  done
}

carry() { # cp or mv, from, to
  list "$2"
  ((${#entries[@]})) || return 0
  if [[ $1 == cp ]]; then cp -a --reflink=auto -t "$3" "${entries[@]}"; else mv --backup=numbered -t "$3" "${entries[@]}"; fi
}

discard() { (($# == 0)) || rm -rf "$@" 2>/dev/null || { chmod -R u+rwX "$@" && rm -rf "$@"; }; }

# version_of FOLDER sets version, to nothing if that is not known.
version_of() {
  version=''
  [[ ! -f $1/$mark ]] || read -r version <"$1/$mark" || true
  [[ $version =~ ^[0-9][[:alnum:].-]*$ ]] || version=''
}

# To sort, a tilde marks what comes before a release.
by_version() { sed 's/-\([a-z]\)/~\1/' | sort -V | sed 's/~/-/'; }
older() { [[ $1 != "$2" && $(printf '%s\n' "$1" "$2" | by_version) == "$1"$'\n'* ]]; }

take() {
  [[ ! -d $before ]] || return 0
  mkdir -p "$snapshots/partial" "$state"
  carry cp "$state" "$snapshots/partial"
  sync -f "$snapshots"
  mv -T "$snapshots/partial" "$before"
  sync -f "$snapshots"
}

# file_away deals with the snapshots of switches that were committed.
file_away() {
  local now taken all
  version_of "$state"
  now=$version
  for taken in "$snapshots"/before-*; do
    version_of "$taken"
    if [[ -z $version || $version == "$now" ]]; then
      discard "$taken"
    elif older "$now" "$version"; then
      mv -T "$taken" "$snapshots/displaced-${taken##*/before-}"
    else
      discard "$snapshots/$version"
      mv -T "$taken" "$snapshots/$version"
      all=("$snapshots"/[0-9]*)
      printf '%s\n' "${all[@]##*/}" | by_version | head -n -3 | while read -r old; do discard "$snapshots/$old"; done
    fi
  done
  [[ ! -e $snapshots/partial ]] || discard "$snapshots/partial"
}

case $1 in
prepare) # the version that is about to start
  file_away
  version_of "$state"
  [[ $version != "$4" ]] || exit 0
  take
  if [[ $version && -d $snapshots/$4 ]] && older "$4" "$version"; then
    list "$state"
    discard "${entries[@]}"
    carry cp "$snapshots/$4" "$state"
    printf 'rewound\t%s\n' "displaced-$switch"
  fi
  rm -rf "${state:?}/$mark"
  printf '%s\n' "$4" >"$state/$mark"
  ;;
take) take ;;
commit) file_away ;;
undo) # "started", if a gateway has run since the snapshot
  displaced=$snapshots/displaced-$switch
  if [[ -d $before ]]; then
    mkdir -p "$displaced" "$state"
    carry mv "$state" "$displaced"
    mv -T "$before" "$snapshots/returning-$switch"
  fi
  if [[ -d $snapshots/returning-$switch ]]; then
    carry mv "$snapshots/returning-$switch" "$state"
    sync -f "$snapshots"
    if [[ $4 ]]; then printf 'rewound\t%s\n' "displaced-$switch"; else discard "$displaced"; fi
    rmdir "$snapshots/returning-$switch"
  fi
  [[ ! -e $snapshots/partial ]] || discard "$snapshots/partial"
  ;;
esac
