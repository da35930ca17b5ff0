# shellcheck shell=bash
# Hashes the workspace files named on standard input, and lists saved edits. It runs as the agents' user.
# Argument: the volume.

cd "$1/home" || exit
mapfile -t paths
for path in "${paths[@]}"; do
  if [[ -f $path && ! -L $path ]]; then printf '%s\0' "$path"; fi
done | xargs -0 --no-run-if-empty sha256sum --zero | tr '\0' '\n' | sed 's/^/sum\t/'

find "$1/saved" -mindepth 3 ! -type d -printf 'saved\t%P\0' | grep -zav '[[:cntrl:]].*[[:cntrl:]]' |
  sort -z | tail -z -n 200 | tr '\0' '\n'
