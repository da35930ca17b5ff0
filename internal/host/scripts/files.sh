# shellcheck shell=bash
# Tells the content of git's files. Arguments: their hashes.

for hash; do
  printf 'file\t'
  base64 --wrap=0 "$FILES/$hash"
  echo
done
