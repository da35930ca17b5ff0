package cli

import (
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/source"
)

// withFleet opens the working tree's fleet for a command that acts on its hosts.
func withFleet(act func(*cobra.Command, *controller.Fleet, reconcile.Run) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		r, err := openRepo(cmd)
		if err != nil {
			return err
		}
		f, run, err := r.openToAct(cmd)
		if err != nil {
			return err
		}
		return act(cmd, f, run)
	}
}

// openToAct also returns a run that shows its progress, and asks before a hook runs on this computer.
func (r *repo) openToAct(cmd *cobra.Command) (*controller.Fleet, reconcile.Run, error) {
	f, err := r.openFleet(cmd)
	if err != nil {
		return nil, reconcile.Run{}, err
	}
	run, err := r.describeRun(f.Files)
	var asking sync.Mutex
	run.Progress = progress(cmd.ErrOrStderr())
	run.ApproveHook = func(host, name, script string) (bool, error) {
		asking.Lock()
		defer asking.Unlock()
		return confirm(cmd, fmt.Sprintf("%s wants to run the %s hook on this computer, with your rights:\n\n%s\n\nRun it?", host, name, script)), nil
	}
	return f, run, err
}

// describeRun tells the hosts which commit they get, and whether the working tree differs from it.
func (r *repo) describeRun(f *fleet.Fleet) (run reconcile.Run, err error) {
	run.WorkingTree = true
	if r.git == nil {
		return run, nil
	}
	if run.Commit, err = r.git.Head(); errors.Is(err, source.ErrUnknownRevision) {
		return run, nil
	} else if err != nil {
		return run, err
	}
	run.WorkingTree, err = r.git.Dirty(f.Paths()...)
	return run, err
}
