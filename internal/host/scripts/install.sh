# shellcheck shell=bash
# Installs Node and OpenClaw beside the versions that are there.
# Arguments: the folder's name, Node's SHA-256, OpenClaw's version, and its SHA-512 if that is known.
# Addresses may hold a password, so they come on standard input: a line of curl's config, then one of npm's.

runtime=$RUNTIMES/$1
[[ ! -d $runtime ]] || exit 0
read -r curl_config
read -r npm_config

work_dir
trap 'rm -rf "$WORK"' EXIT
cd "$WORK" || exit
mkdir -p runtime/node build/openclaw

printf '%s\n' "$curl_config" |
  curl --config - --fail --silent --show-error --location --retry 3 --connect-timeout 30 --max-time 600 --output node.tar.gz ||
  fail "Node could not be downloaded"
printf '%s  node.tar.gz\n' "$2" | sha256sum --check --quiet || fail "the download of Node does not match its checksum"
tar -xzf node.tar.gz -C runtime/node --strip-components=1 --no-same-owner --no-same-permissions

(umask 077 && printf '%s\n' "$npm_config" >build/.npmrc)
chown -R nobody build
cd build || exit
npm() {
  as nobody 1200 env HOME="$WORK/build" PATH="$WORK/runtime/node/bin:$PATH" \
    npm --no-audit --no-fund --no-update-notifier --loglevel=error "$@" </dev/null &>"$WORK/npm.log" && return
  tail -n 30 "$WORK/npm.log"
  return 1
}
# npm itself checks a package against the registry's record of it.
npm pack "openclaw@$3" || fail "OpenClaw $3 could not be downloaded"
if [[ $4 ]]; then
  printf '%s  %s\n' "$4" "openclaw-$3.tgz" | sha512sum --check --quiet ||
    fail "the download of OpenClaw $3 does not match its checksum"
fi
npm install --global --prefix "$WORK/build/openclaw" "./openclaw-$3.tgz" || fail "npm could not install OpenClaw $3"

cd "$WORK" || exit
mv -T build/openclaw runtime/openclaw
[[ ! -L runtime/openclaw ]] || fail "the install of OpenClaw $3 left a link in place of its folder"
chown -hR root:root runtime
chmod -R a+rX,go-w runtime
sync -f runtime
mv -T runtime "$runtime"
