package controller

import (
	"context"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/cloud/ssh"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/secret"
)

func openSSH(_ context.Context, c Config, files *fleet.Fleet, keys secret.Keyring) (cloud.Provider, error) {
	if len(files.Machines) == 0 {
		return nil, nil
	}
	machines := make(map[string]ssh.Machine, len(files.Machines))
	for name, m := range files.Machines {
		machines[name] = ssh.Machine(m)
	}
	return ssh.New(ssh.Options{Machines: machines, Key: keys.DeployKey(), Spare: keys.SpareDeployKeys(), Former: keys.FormerDeployKeys(), Dial: c.Dial}), nil
}
