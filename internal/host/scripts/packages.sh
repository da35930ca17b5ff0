# shellcheck shell=bash
# Installs the system packages that are missing. Arguments: a mirror or nothing, and each package as name or name=version.

mirror=$1
shift
# Without dpkg, there is no telling what this computer has.
[[ -z ${CLAWUP_LOCAL:-} ]] || command -v dpkg-query >/dev/null || exit 0

find_missing() {
  missing=()
  local spec found
  for spec; do
    # shellcheck disable=SC2016
    found=$(dpkg-query --show --showformat '${db:Status-Status} ${Version}\n' "${spec%%=*}" 2>/dev/null) || true
    if [[ $spec == *=* ]]; then [[ $found == "installed ${spec#*=}" ]]; else [[ $found == installed* ]]; fi || missing+=("$spec")
  done
}

find_missing "$@"
((${#missing[@]})) || exit 0
[[ -z ${CLAWUP_LOCAL:-} ]] || fail "this computer lacks ${missing[*]}, and clawup installs no system package on it: install them yourself"

export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
apt=(apt-get -qy -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 -o APT::Cmd::Pattern-Only=true -o DPkg::Options::=--force-confold)
if [[ $mirror ]]; then
  # The machine's own sources stay as they are, and its keys check what the mirror serves.
  work_dir
  trap 'rm -rf "$WORK"' EXIT
  mkdir -p "$WORK/lists/partial"
  (
    # shellcheck disable=SC1091
    source "$ROOT/etc/os-release"
    components=main
    [[ $ID != ubuntu ]] || components+=' universe'
    for suite in "$VERSION_CODENAME"{,-updates}; do echo "deb $mirror $suite $components"; done
  ) >"$WORK/sources.list"
  apt+=(-o Dir::Etc::SourceList="$WORK/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$WORK/lists")
fi
install=(install --no-install-recommends --no-remove --allow-downgrades "${missing[@]}")

# An install that lost its power leaves dpkg in a state in which apt refuses all work.
dpkg --configure --pending </dev/null || true
"${apt[@]}" update || true
: >"$ETC/untidy"
# What is new is noted first, so that tidy.sh knows it as clawup's however this ends.
"${apt[@]}" --simulate "${install[@]}" | sed -n 's/^Inst \([^ ]*\) (.*/\1/p' >>"$ETC/added-packages" ||
  fail "apt cannot install ${missing[*]}: check the names and versions"
"${apt[@]}" "${install[@]}" </dev/null || fail "apt could not install ${missing[*]}"
find_missing "$@"
((${#missing[@]} == 0)) || fail "apt has no package of the name ${missing[*]}, only others that stand for it: name one of those"
