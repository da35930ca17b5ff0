# shellcheck shell=bash
# Formats the volume if it is blank, mounts it and grows it. Arguments: its device, its size in GB, the setup's stamp.
# A volume with no device is a folder, which only gets its layout.

device=$ROOT$1

# holds_nothing succeeds only on proof. blkid exits 2 for a blank device, but also for one that it cannot read.
holds_nothing() {
  local offset status
  # The second offset finds ext4's first spare superblock, and so a file system whose start is damaged.
  for offset in 0 $((32768 * 4096 - 1024)); do
    dd if="$device" of=/dev/null bs=64K count=16 iflag=skip_bytes skip="$offset" status=none || return 1
    status=0
    blkid --probe --offset "$offset" "$device" || status=$?
    ((status == 2)) || return 1
  done
}

[[ -z $1 ]] || printf '%s\n' "$1" >"$ETC/device"
if [[ $1 ]] && ! mountpoint -q "$VOLUME"; then
  for ((try = 0; try < 120; try++)); do
    [[ -e $device ]] || sleep 0.5
  done
  [[ -e $device ]] || fail "the volume's device did not appear"
  if holds_nothing; then
    mkfs.ext4 -q -b 4096 -m 1 -L clawup "$device" || fail "the volume could not be formatted"
  fi
  bash "$INSTALLED/mount.sh" ||
    fail "the volume is not blank and does not mount as ext4, so it was left as it is"
fi

install -d -m 750 -g agent "$VOLUME"
install -d -m 700 "$RECORD"
install -d -m 755 "$FILES"
install -d -m 700 -o agent -g agent "$AGENT_HOME" "$VOLUME/saved"
systemctl start clawup-volume.service

if [[ $1 && (! -e $RECORD/size || $(<"$RECORD/size") != "$2") ]]; then
  rescan=$(realpath "$device")
  rescan=$ROOT/sys/class/block/${rescan##*/}/device/rescan
  [[ ! -e $rescan ]] || echo 1 >"$rescan"
  (($(blockdev --getsize64 "$device") >= $2 * 10 ** 9)) || fail "the machine does not see the volume's new size yet"
  resize2fs "$device" || fail "the volume's file system could not be grown"
fi
printf '%s\n' "$2" >"$RECORD/size"

sync -f "$ETC" "$RECORD"
printf '%s\n' "$3" >"$ETC/setup"
