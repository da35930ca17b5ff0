# shellcheck shell=bash
# Gives the gateway's secrets the token in the first line of standard input, in place of any in the other lines.

mapfile -t tokens
file=$ETC/live/secrets.json
before=$(<"$file")
after=$before
for former in "${tokens[@]:1}"; do after=${after//"$former"/${tokens[0]}}; done

if [[ $after != "$before" ]]; then
  cp -p "$file" "$ETC/secrets.new"
  printf '%s' "$after" >"$ETC/secrets.new"
  sync "$ETC/secrets.new"
  mv "$ETC/secrets.new" "$file"
  sync -f "$file"
  tell changed yes
fi
# The copy is on the volume only while the gateway runs.
if systemctl is-active --quiet "$GATEWAY"; then
  as agent 60 bash "$INSTALLED/secrets.sh" || fail "the secrets file could not be written"
fi
