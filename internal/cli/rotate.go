package cli

import (
	"errors"
	"fmt"
	"path"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/secret"
)

const (
	afterOffer = `Step 1 of 3 is done: the old key and the new one both work. The new one is in %s. Back it up.

Next:
  1. Commit secrets.yaml, and bring it to the default branch.
  2. Set CLAWUP_KEY to what "clawup key" now prints: for the App or the Action, and for everybody who has the old key.
  3. Run "clawup key rotate" again.
`
	afterSwitch = `Step 2 of 3 is done: every host has the new key.

Next:
  1. Commit secrets.yaml, and bring it to the default branch.
  2. Run "clawup key rotate" once more, which checks every host again and ends the rotation.
`
	afterSettle = `The key is rotated: the old one opens no host, and no value in secrets.yaml.

Next:
  1. Commit secrets.yaml, and bring it to the default branch.
  2. Wherever CLAWUP_KEY is set, it now needs only what "clawup key" prints. That key opens your old backups too.

The old key still opens those backups, and the values in earlier commits. If it has leaked, get a new value
for each secret from its service, and store it with "clawup secrets set".
`
)

type rotation struct {
	cmd    *cobra.Command
	repo   *repo
	config controller.Config // its key is all that this computer has
	atOnce bool
}

func newKeyRotate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate",
		Short: "Replace the fleet key, in three steps that are safe to interrupt",
		Long: `Replace the fleet key. Run it three times, with a commit after each; it says what to do in between.

  1. It makes the new key. Both keys work, while you hand the new one to the App, the Action and your team.
  2. It gives each host new SSH keys and a new gateway token, and takes the old key off secrets.yaml.
  3. It checks each host again, and ends the trust in the old key.

It deploys nothing and restarts no agent. If it is interrupted or a host is down, run it again.`,
		Example: "  clawup key rotate\n  clawup key rotate --at-once   # if no App, Action or other person has the key",
		Args:    cobra.NoArgs,
	}
	atOnce := cmd.Flags().Bool("at-once", false, "take all steps now, which locks out whoever has only the old key")
	cmd.Flags().Bool("yes", false, "answer yes to every question")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		file, err := r.secretFile()
		if err != nil {
			return err
		}
		config, err := r.credentials()
		if err != nil {
			return err
		}
		given := config.Key
		if config.Key, err = withKept(file, given); err != nil {
			return err
		} else if config.Key == nil {
			return errKeyElsewhere
		}
		t := &rotation{cmd, r, config, *atOnce}
		if err = t.advance(file); err == nil && t.atOnce {
			if now, err := r.secretFile(); err == nil && now.CheckKey(given) != nil && t.keyIsSet() {
				cmd.PrintErrf("\n%s holds the old key here. Change it now.\n", secret.KeyVariable)
			}
		}
		return err
	}
	return cmd
}

// advance takes the step that follows the file's stage. Each writes the file at most once, and whole.
func (t *rotation) advance(file *secret.File) error {
	switch file.Stage() {
	case secret.Settled:
		if err := t.offer(); err != nil || !t.atOnce {
			return err
		}
		fallthrough
	case secret.Offered:
		if err := t.switchOver(); err != nil {
			return err
		}
		if err := t.rekeyHosts(); err != nil {
			return err
		} else if !t.atOnce {
			return t.say(afterSwitch)
		}
	case secret.Switching:
		// Until this stage is deployed, another controller may still make a machine with the old key. So ask first.
		deployed := t.atOnce || !t.uncommitted() && confirm(t.cmd, "Is this secrets.yaml on the default branch, and has every apply from before that ended?")
		if err := t.rekeyHosts(); err != nil {
			return err
		} else if !deployed && !t.uncommitted() && !onTerminal() {
			return errors.New("every host has the new key; once this secrets.yaml is on the default branch, and every apply from before that has ended, add --yes")
		} else if !deployed {
			return t.say(afterSwitch)
		}
	}
	if err := t.repo.editSecretFile(func(f *secret.File) error { return f.Settle(t.config.Key) }); err != nil {
		return err
	}
	return t.say(afterSettle)
}

func (t *rotation) say(text string, args ...any) error {
	_, err := fmt.Fprintf(t.cmd.OutOrStdout(), text, args...)
	return err
}

// keyIsSet reports whether the key comes from a variable, which hides the one that clawup keeps.
func (t *rotation) keyIsSet() bool {
	return t.config.Getenv(secret.KeyVariable)+t.config.Getenv(secret.KeyVariable+"_FILE") != ""
}

// uncommitted is false outside Git, where no App or Action can be.
func (t *rotation) uncommitted() bool {
	if t.repo.git == nil {
		return false
	}
	dirty, err := t.repo.git.Dirty(path.Join(t.repo.tree.Dir, secret.FileName))
	return dirty || err != nil
}

func (t *rotation) offer() error {
	next, err := secret.GenerateKey()
	if err != nil {
		return err
	}
	var where string
	err = t.repo.editSecretFile(func(f *secret.File) error {
		if err := f.Offer(t.config.Key, next); err != nil {
			return err
		}
		// The key is kept first, so that there is never a secrets.yaml that names a key which nobody has.
		t.config.Key = next.With(t.config.Key)
		where, err = keepKey(f.FleetID, t.config.Key)
		return err
	})
	if err != nil {
		return err
	} else if t.atOnce {
		return t.say("The new key is in %s. Back it up.\n", where)
	}
	return t.say(afterOffer, where)
}

func (t *rotation) switchOver() error {
	if !t.atOnce {
		file, err := t.repo.secretFile()
		if err != nil {
			return err
		}
		own, err := t.repo.credentials()
		switch {
		case err != nil:
			return err
		case t.config.Key.Only(file.Next) == nil: // reported below
		case t.uncommitted():
			return errors.New(`step 1 is not committed: commit secrets.yaml, bring it to the default branch, and hand out what "clawup key" prints`)
		case own.Key.Only(file.Next) == nil:
			return fmt.Errorf(`%s still holds only the old key here: set it to what "clawup key" prints`, secret.KeyVariable)
		case !confirm(t.cmd, "The old key is about to stop working. Is secrets.yaml on the default branch,\nand do the App, the Action and your team have the new key?"):
			return errors.New("both keys still work; once secrets.yaml is on the default branch and everybody has the new key, run this again, or add --yes")
		}
	}
	err := t.repo.editSecretFile(func(f *secret.File) error { return f.Switch(t.config.Key) })
	if errors.Is(err, secret.ErrNoNextKey) {
		return fmt.Errorf("a rotation was begun elsewhere: set %s to what `clawup key` prints there, or revert that commit of %s to give it up", secret.KeyVariable, secret.FileName)
	}
	return err
}

func (t *rotation) rekeyHosts() error {
	r, err := openFolder(t.repo.dir) // for the file as it is now
	if err != nil {
		return err
	}
	f, err := r.openWith(t.cmd.Context(), t.config)
	if err == nil {
		defer f.Close()
		var result reconcile.Report
		result, err = f.Rekey(t.cmd.Context(), reconcile.Run{Progress: progress(t.cmd.ErrOrStderr())})
		if writeFailures(t.cmd.ErrOrStderr(), result); err == nil && result.Failed() {
			err = errors.New("not every host has the new key")
		}
	}
	if err != nil {
		t.cmd.PrintErrln(`The rotation is not finished. The new key opens every host meanwhile; commit secrets.yaml, and run "clawup key rotate" again.`)
	}
	return err
}
