#cloud-config
users:
  - name: clawup
    shell: /bin/sh
    lock_passwd: true
    sudo: ALL=(ALL) NOPASSWD:ALL
    ssh_authorized_keys:
      - {{quote .DeployKey}}
disable_root: true
ssh_pwauth: false
# The controller replaces this key over its first connection, before it sends any secret.
ssh_keys:
  ed25519_private: {{quote .BootPrivate}}
  ed25519_public: {{quote .BootPublic}}
write_files:
  - path: /etc/ssh/sshd_config.d/10-clawup.conf
    content: |
      AllowUsers clawup
      # Ends the connection of a controller that has vanished, and with it the host's lock.
      ClientAliveInterval 15
      ClientAliveCountMax 4
  - path: /etc/clawup-firewall.nft
    content: {{quote .Firewall}}
runcmd:
  - if command -v nft; then nft -f /etc/clawup-firewall.nft; fi
  # PAM runs these scripts at each login, for a greeting that nobody reads.
  - rm -rf /etc/update-motd.d
