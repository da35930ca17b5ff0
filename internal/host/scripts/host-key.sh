# shellcheck shell=bash
# Replaces the boot key, or that of a former fleet key, with the private key on standard input. Argument: its public half.

# What clawup needs of cloud-init, this login has proved; but until it is done it may still write keys.
cloud-init status --wait || true

key=$ROOT/etc/ssh/ssh_host_ed25519_key
new=$key.$BASHPID # no lock is held yet
(umask 077 && cat >"$new")
[[ $(tail -n 1 "$new") == '-----END OPENSSH PRIVATE KEY-----' ]] || fail "the host key arrived cut short"
sync "$new"
# sshd does without the public file, but refuses a key that does not match it.
rm -f "$key.pub"
mv "$new" "$key"
printf '%s\n' "$1" >"$key.pub"
sync -f "$key"
systemctl try-reload-or-restart ssh.service
