# shellcheck shell=bash
# Tells the content of the config and of git's files. Arguments: the files' hashes.

tell config "$(base64 --wrap=0 "$ETC/live/openclaw.json")"
for hash; do
  tell file "$(base64 --wrap=0 "$FILES/$hash")"
done
