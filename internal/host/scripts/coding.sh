# shellcheck shell=bash
# Adds up the model calls in the session logs of Claude Code and Codex, by folder and quarter of an hour.
# Arguments: a time since which a log has changed, and coding.awk.

folders=()
for folder in "$AGENT_HOME"/.claude/projects "$AGENT_HOME"/.codex/{,archived_}sessions; do
  [[ ! -d $folder ]] || folders+=("$folder")
done
((${#folders[@]})) || exit 0

as agent 60 env LC_ALL=C find "${folders[@]}" -type f -name '*.jsonl' -newermt "@$1" -exec awk "$2" {} + </dev/null ||
  fail "the logs of a coding agent could not be read"
