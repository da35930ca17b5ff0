# shellcheck shell=bash disable=SC2154
# Tells hashes that change when one run gets on. It takes no lock. Arguments: the run's key, and its agent.

pick "$1"
need_agent "$2"

# survey COPY HOME lists the working copy's files, and the logs of coding agents that name it.
# Claude Code and Codex write those as they work, also when they print nothing.
# shellcheck disable=SC2317
survey() {
  local format='%C@ %s %p\n'
  find "$1" -path "$1/.git" -prune -o ! -type d -printf "$format" # Git writes there also when it only looks
  find "$2"/.claude/projects "$2"/.codex*/sessions -type f -name '*.jsonl' -newer "$1.ready" -exec grep -qF "${1##*/}" {} \; -printf "$format"
  true
}

tell steps "$(find "$run" -name '*.json' -printf '%P\n' -o -name results -printf '%P %s\n' 2>/dev/null | sort | sha256sum)"
[[ ! -e $copy.ready ]] || tell files "$(as agent 60 bash --norc -c "$(call survey "$copy" "$AGENT_HOME")" </dev/null 2>/dev/null | sha256sum)"
