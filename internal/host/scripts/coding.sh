# shellcheck shell=bash
# Adds up the model calls in the session logs of Claude Code and Codex, by folder and quarter of an hour. It runs as the agents' user.
# Argument: the volume. Input: a line with a time since which a log has changed, and then coding.awk.
set -uo pipefail

read -r since
IFS= read -r -d '' program

folders=()
for folder in "$1"/home/{.claude/projects,.codex/{,archived_}sessions}; do
  [[ ! -d $folder ]] || folders+=("$folder")
done
((${#folders[@]})) || exit 0

# One awk reads them all, since a call can be in several logs.
find "${folders[@]}" -type f -name '*.jsonl' ! -path $'*\n*' -newermt "@$since" | awk "$program" && exit
printf '\nreason\t%s\n' "the logs of a coding agent could not be read"
exit 1
