# shellcheck shell=bash
# Mounts the volume. clawup-volume.service runs it at each boot.
set -eu
# shellcheck source=SCRIPTDIR/lib.sh
source "${0%/*}/lib.sh"

mountpoint -q "$VOLUME" && exit
[[ -e $ETC/device ]] || fail "the data folder is missing"
device=$ROOT$(<"$ETC/device")
until [[ -e $device ]]; do sleep 1; done
mount -t ext4 -o nosuid,nodev "$device" "$VOLUME"
