# shellcheck shell=bash disable=SC2154
# Runs a throw-away gateway beside the live one, for as long as standard input is open.
# Arguments: the seconds that it may wait and that it may last, and the size of its folder, a tar file on standard input.

folder=$ROOT/run/clawup-preview unit=clawup-preview.service
needed_mb=1500 spare_mb=200

umask 077
exec 7>>"$folder.lock"
flock --wait "$1" 7 || fail "other previews have kept the host busy"

clear_away() {
  if [[ ${CLAWUP_LOCAL:-} ]]; then sweep CLAWUP_PREVIEW_OF; else systemctl stop "$unit"; fi
  rm -rf "$folder"
} &>/dev/null
clear_away
trap clear_away EXIT

# The preview may not take all that is free, which on a busy host is less than half.
most=50%
if [[ -r $ROOT/proc/meminfo ]]; then
  while read -r name kb _; do
    case $name in MemTotal:) half_mb=$((kb >> 11)) ;; MemAvailable:) free_mb=$((kb >> 10)) ;; esac
  done <"$ROOT/proc/meminfo"
  ((free_mb >= needed_mb)) || fail "the host has $free_mb MB of memory free, and a preview needs $needed_mb MB beside the live agent"
  ((free_mb - spare_mb >= half_mb)) || most=$((free_mb - spare_mb))M
fi

main="cd ${folder@Q} && head -c $3 | tar -x --touch --no-same-owner && exec bash serve.sh"
if [[ ${CLAWUP_LOCAL:-} ]]; then
  mkdir "$folder"
  CLAWUP_PREVIEW_OF=$MARK as agent "$2" bash -c "$main" 7>&-
  exit
fi

# systemd ends the processes and removes the folder, which is in memory, even if this script is killed.
limits=(
  User=agent NoNewPrivileges=yes PrivateTmp=yes ProtectSystem=strict ProtectHome=yes ProtectProc=invisible
  RuntimeDirectory=clawup-preview RuntimeDirectoryMode=0700 "InaccessiblePaths=$VOLUME $ETC -/var/cache/clawup -/run/dbus -/run/tailscale"
  "RuntimeMaxSec=$2" "MemoryMax=$most" MemorySwapMax=0 OOMScoreAdjust=1000 Nice=5 KillSignal=SIGKILL
)
systemd-run --quiet --wait --pipe --collect --unit="$unit" "${limits[@]/#/--property=}" /bin/bash -c "$main" 7>&-
