# shellcheck shell=bash
# Gives the gateway its secrets file, which OpenClaw wants its own user to own. It runs as that user.
set -eu
# shellcheck source=SCRIPTDIR/lib.sh
source "${0%/*}/lib.sh"

umask 077
file=$AGENT_HOME/.openclaw/secrets.json
mkdir -p "${file%/*}"
rm -rf "$file.new"
cp "$ETC/live/secrets.json" "$file.new"
[[ ! -d $file || -L $file ]] || mv -T --backup=numbered "$file" "$file.displaced"
mv -T "$file.new" "$file"
