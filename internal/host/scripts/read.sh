# shellcheck shell=bash
# Tells the start of one workspace file. It runs as the agents' user.
# Argument: the volume. Standard input: the most bytes to read, and the path from the agents' home.
set -euo pipefail

found() {
  printf 'found\t%s\n' "$1"
  exit
}

read -r most
IFS=/ read -r -a parts
cd "$1/home"
path=.
for part in "${parts[@]}"; do
  [[ ! -d $path || -x $path ]] || exit 1 # or a file in there would pass for deleted
  path+=/$part
  [[ ! -L $path ]] || found link
  [[ -e $path ]] || found nothing
done
[[ -f $path ]] || found other
printf 'data\t'
head -c "$most" "$path" | base64 --wrap=0
