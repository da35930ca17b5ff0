# shellcheck shell=bash
# Changes which of the fleet's keys log a user in. Other keys, and a line's options, stay as they are.
# Arguments: "admit" or "revoke", the user, the new key, and the former ones, each as its word of base64.

verb=$1 user=$2 key=$3
IFS=: read -r _ _ _ _ _ home _ <<<"$(getent passwd "$user" || true)"

for file in "$ROOT$home"/.ssh/authorized_keys{,2} "$ROOT"/etc/ssh/authorized_keys{,.d}/"$user"; do
  [[ -f $file ]] || continue
  [[ ! -L $file ]] || file=$(realpath "$file")
  mapfile -t lines <"$file"
  kept=() changed=''
  for line in "${lines[@]}"; do
    for former in "${@:4}"; do
      [[ $line == *"$former"* ]] || continue
      if [[ $verb == revoke ]]; then
        changed=yes
        continue 2
      elif [[ $'\n'$(<"$file")$'\n' != *$'\n'"${line/"$former"/$key}"$'\n'* ]]; then
        kept+=("${line/"$former"/$key}") changed=yes
      fi
    done
    kept+=("$line")
  done
  [[ $changed ]] || continue
  new=$file.clawup-$BASHPID
  cp -p "$file" "$new"
  printf '%s\n' "${kept[@]}" >"$new"
  sync "$new"
  mv "$new" "$file"
  sync -f "$file"
done
