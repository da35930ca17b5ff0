# shellcheck shell=bash
# Installs a runtime or a program beside those that are there. Arguments: the kind, the folder's name, and the kind's own.
# Addresses may hold a password, so they come on standard input: a line of curl's config, then one of npm's.

kind=$1 folder=$RUNTIMES/tools/$2
[[ $kind != runtime ]] || folder=$RUNTIMES/$2
[[ ! -d $folder ]] || exit 0
shift 2
read -r curl_config
read -r npm_config

work_dir
trap 'rm -rf "$WORK"' EXIT
cd "$WORK" || exit
mkdir -p ready build/out "${folder%/*}"
(umask 077 && printf '%s\n' "$npm_config" >build/.npmrc)
chown -R nobody build

download() {
  curl --fail --silent --show-error --location --retry 3 --connect-timeout 30 --max-time 600 "$@"
}

# unpack SHA256 FOLDER
unpack() {
  printf '%s\n' "$curl_config" | download --config - --output download.tar.gz || fail "$what could not be downloaded"
  printf '%s  download.tar.gz\n' "$1" | sha256sum --check --quiet || fail "the download of $what does not match its checksum"
  mkdir -p "$2"
  tar -xzf download.tar.gz -C "$2" --strip-components=1 --no-same-owner --no-same-permissions
}

# build COMMAND... runs code that was downloaded, and shows its output only if it fails.
build() {
  (cd build && as nobody 1200 env HOME="$WORK/build" PATH="$node:$PATH" "$@") </dev/null &>build.log && return
  tail -n 30 build.log | sed 's/^/  /'
  return 1
}

# take FROM TO takes a folder out of nobody's hands.
take() {
  mv -T "$1" "$2"
  [[ -d $2 && ! -L $2 ]] || fail "the install of $what left a link in place of its folder"
}

# npm_install NAME VERSION SHA512 FOLDER
npm_install() {
  local npm=(npm --no-audit --no-fund --no-update-notifier --loglevel=error) file=${1#@}
  file=${file/\//-}-$2.tgz
  # npm itself checks a package against the registry's record of it.
  build "${npm[@]}" pack "$1@$2" || fail "$what could not be downloaded"
  if [[ $3 ]]; then
    printf '%s  %s\n' "$3" "build/$file" | sha512sum --check --quiet || fail "the download of $what does not match its checksum"
  fi
  build "${npm[@]}" install --global --prefix "$WORK/build/out" "./$file" || fail "npm could not install $what"
  take build/out "$4"
}

if [[ $kind == runtime ]]; then # Node's SHA-256, OpenClaw's version, and its SHA-512 if that is known
  what=Node node=$WORK/ready/node/bin
  unpack "$1" ready/node
  what="OpenClaw $2"
  npm_install openclaw "$2" "$3" ready/openclaw
else # its name, version, ref, checksum and site, the runtime's folder, and a command that shows that it runs
  name=$1 version=$2 ref=$3 sum=$4 site=$5 runtime=$RUNTIMES/$6
  what=$name${version:+ $version} node=$runtime/node/bin
  shift 6
fi

case $kind in
npm) npm_install "$ref" "$version" "$sum" ready ;;
archive)
  download --url "$sum" --output sums || fail "the checksum of $what could not be downloaded: is there such a version?"
  sha256=''
  # A file for one download may leave the name out.
  while read -r listed file || [[ $listed ]]; do
    [[ $file && ${file#\*} != "${ref##*/}" ]] || sha256=${sha256:-$listed}
  done <sums
  [[ $sha256 =~ ^[0-9a-f]{64}$ ]] || fail "its publisher lists no checksum of $what for this machine"
  unpack "$sha256" ready
  ;;
clawhub)
  openclaw=$runtime/openclaw/bin/openclaw
  build ${site:+"OPENCLAW_CLAWHUB_URL=$site"} "$openclaw" skills install "$ref" --global ${version:+--version "$version"} ||
    fail "OpenClaw could not install $what from ClawHub"
  # shellcheck disable=SC2016
  build bash -o pipefail -c '"$1" skills list --json | node -p "$2"' list "$openclaw" \
    'JSON.parse(fs.readFileSync(0)).skills.filter(s => s.source == "openclaw-managed").flatMap(s => s.missing.bins).map(b => "needs " + b).join("\n")' ||
    fail "OpenClaw could not read $what"
  take build/.openclaw state
  take state/skills ready/skills
  sed -n 's/^needs \([[:alnum:]_.+-]\+\)$/\1/p' build.log >ready/needs
  ;;
esac

chown -hR root:root ready
chmod -R a+rX,go-w,ug-s ready
if [[ $kind != runtime ]]; then
  (($# == 0)) || build "$WORK/ready/bin/$1" "${@:2}" || fail "$what does not run on this machine"
  : >"$ETC/untidy"
fi
sync -f ready
mv -T ready "$folder"
