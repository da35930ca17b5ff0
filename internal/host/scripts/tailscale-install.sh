# shellcheck shell=bash
# Installs Tailscale with its user, firewall rules and unit, and starts it.
# Arguments: the version, the URL of the archives' folder, and the SHA-256 for amd64 and for arm64.

programs=$ROOT/opt/clawup-tailscale
arch=amd64 sum=$3
[[ $HOSTTYPE != aarch64 ]] || arch=arm64 sum=$4
release=$1-${sum:0:12}

if [[ ! -d $programs/$release ]]; then
  work=$programs/.work
  rm -rf "$work"
  mkdir -p "$work/unpacked"
  cd "$work" || exit
  printf 'url = "%s"\n' "$2/tailscale_$1_$arch.tgz" |
    curl --config - --fail --silent --show-error --location --retry 3 --connect-timeout 30 --max-time 600 --output tailscale.tgz ||
    fail "Tailscale could not be downloaded"
  printf '%s  tailscale.tgz\n' "$sum" | sha256sum --check --quiet || fail "the download of Tailscale does not match its checksum"
  tar -xzf tailscale.tgz -C unpacked --strip-components=1 --no-same-owner --no-same-permissions
  sync -f unpacked
  mv -T unpacked "$programs/$release"
  cd / || exit
  rm -rf "$work"
fi

# put PATH writes standard input to a file in one step, since the next boot may need it to let the controller in.
put() {
  mkdir -p "${1%/*}"
  cat >"$1.new"
  sync "$1.new"
  mv "$1.new" "$1"
}

getent passwd tailscale >/dev/null || useradd --system --user-group --no-create-home --shell /usr/sbin/nologin tailscale

put "$ROOT/etc/clawup-tailscale.nft" <<'RULES'
table inet clawup_tailscale
delete table inet clawup_tailscale

# tailscaled hands whatever comes from the tailnet to the same port of 127.0.0.1, where the gateway is too.
table inet clawup_tailscale {
	chain output {
		type filter hook output priority filter; policy accept;
		meta skuid "tailscale" ip daddr 127.0.0.1 tcp dport 22 accept
		meta skuid "tailscale" ip daddr 127.0.0.1 reject
	}
}
RULES

put "$ROOT/etc/systemd/system/clawup-tailscale.service" <<UNIT
[Unit]
Description=Tailscale, for clawup's SSH
After=nftables.service network-online.target
Wants=network-online.target
StartLimitIntervalSec=0

[Service]
Type=notify
User=tailscale
NoNewPrivileges=yes
Environment=TS_DISABLE_PORTMAPPER=true
ExecStartPre=+/usr/sbin/nft -f /etc/clawup-tailscale.nft
# With no network interface of Tailscale's, nothing on the machine has a route into the tailnet.
ExecStart=$programs/current/tailscaled --tun=userspace-networking --statedir=/var/lib/tailscale --no-logs-no-support
# The socket is open to all who can enter its folder.
RuntimeDirectory=tailscale
RuntimeDirectoryMode=0700
StateDirectory=tailscale
StateDirectoryMode=0700
Restart=always
RestartSec=5
# It is the only way in, so an agent that uses up the memory must not take it down.
OOMScoreAdjust=-900

[Install]
WantedBy=multi-user.target
UNIT

ln -sfn "$release" "$programs/next"
mv -T "$programs/next" "$programs/current"
systemctl daemon-reload
systemctl enable --quiet clawup-tailscale.service
systemctl start clawup-tailscale.service || fail "tailscaled did not start"
