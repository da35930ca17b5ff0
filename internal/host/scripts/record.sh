# shellcheck shell=bash
# Replaces the record outside a switch, from the archive on standard input, once all else is on the disk.

tar -x --touch --no-same-owner -C "$ROOT/"
# This is the archive's last file.
[[ -e $RECORD/record.whole ]] || fail "the record arrived cut short"
sync -f "$RECORD"
mv "$RECORD/record.new" "$RECORD/record.json"
rm "$RECORD/record.whole"
sync "$RECORD"
