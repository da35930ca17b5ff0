package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/host"
	"github.com/clawup/clawup/internal/secret"
)

func newKey() *cobra.Command {
	var forSSH bool
	cmd := &cobra.Command{
		Use:   "key",
		Short: "Print the fleet key, after making it and secrets.yaml if the repo has none",
		Long: `Print the fleet key. It opens secrets.yaml and every host, so treat it as a root password.

In a repo without secrets.yaml, this starts the fleet: it writes that file with a new fleet id,
for the key in CLAWUP_KEY or else a new one. A new key is kept in your user config folder,
where other commands find it. Only "clawup key rotate" replaces a key.

With --ssh it prints no secret, but the line that lets this fleet log in to a machine of your own.`,
		Example: "  clawup key > clawup.key   # for the App's CLAWUP_KEY_FILE; do not commit it\n" +
			"  clawup key --ssh          # for ~/.ssh/authorized_keys on a machine under machines",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := openRepo(cmd)
			if err != nil {
				return err
			}
			config, err := r.credentials()
			if err != nil {
				return err
			}
			var text string
			err = r.withFilesLocked(func() error {
				key := config.Key
				file, err := r.secretFile()
				if errors.Is(err, errNoSecretFile) {
					if key, err = r.startFleet(cmd, key); err == nil {
						file, err = r.secretFile()
					}
				}
				if err == nil {
					text, err = keyText(file, key, forSSH)
				}
				return err
			})
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), text)
			return err
		},
	}
	cmd.Flags().BoolVar(&forSSH, "ssh", false, "print the public deploy key instead, in authorized_keys form")
	cmd.AddCommand(newKeyRotate())
	return cmd
}

var errKeyElsewhere = errors.New("this fleet has a key, but it is not on this computer: get it from whoever ran `clawup key` first, and set " + secret.KeyVariable)

func keyText(file *secret.File, given *secret.Key, forSSH bool) (string, error) {
	key, err := withKept(file, given)
	if err != nil {
		return "", err
	} else if key == nil {
		return "", errKeyElsewhere
	}
	if key, err = file.Unlock(key); err != nil {
		return "", err
	} else if forSSH {
		return host.AuthorizedKey(key.Keyring(file.FleetID).DeployKey()) + " clawup-" + file.FleetID, nil
	}
	// With both, a controller works before the rotation's first commit reaches it, and after.
	if next := key.Only(file.Next); next != nil {
		return next.Reveal() + "," + key.Reveal(), nil
	}
	return key.Reveal(), nil
}

func (r *repo) startFleet(cmd *cobra.Command, given *secret.Key) (key *secret.Key, err error) {
	if key = given; key == nil {
		if key, err = secret.GenerateKey(); err != nil {
			return nil, err
		}
	}
	file, where := secret.NewFile(key), secret.KeyVariable
	if given == nil {
		// The key is kept first, so that there is never a secrets.yaml that nobody can open.
		if where, err = keepKey(file.FleetID, key); err != nil {
			return nil, err
		}
	}
	if err := r.writeSecretFile(file); err != nil {
		return nil, err
	}
	cmd.PrintErrf("Wrote %s for the new fleet %s. Commit it.\nThe key is in %s. Back it up: without it, nobody can reach the hosts or read the secrets.\n",
		secret.FileName, file.FleetID, where)
	return key, nil
}
