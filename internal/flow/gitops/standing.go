package gitops

import (
	"context"
	"io/fs"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/secret"
)

// Standing is how far the apply of a commit has come, as its check run shows.
type Standing struct{ github.Check }

// StandingOf reads it. A commit that no apply has reached has neither ended nor failed.
func StandingOf(ctx context.Context, gh *github.Client, commit string) (Standing, error) {
	check, err := gh.LatestCheck(ctx, ApplyCheck, commit)
	return Standing{check}, err
}

// Ended reports whether an apply ran to its end.
func (s Standing) Ended() bool { return s.Conclusion == github.Success || s.Failed() }

// Failed is also true of an apply that waits.
func (s Standing) Failed() bool { return s.Conclusion == github.Failure }

// Waits reports whether the apply has asked for a confirmation.
func (s Standing) Waits() bool { return waits(s.Check) }

// SecretsAt decrypts the values of a commit's secrets.yaml. It leaves out what cannot be read, of which an apply tells.
func (f *Flow) SecretsAt(ctx context.Context, gh *github.Client, commit string) (values []string, _ error) {
	if f.Controller.Key == nil {
		return nil, nil
	}
	clone, err := f.Clone(gh)
	if err != nil {
		return nil, err
	}
	tree, err := fetchTree(ctx, clone, commit)
	if err != nil {
		return nil, err
	}
	data, _ := fs.ReadFile(tree, secret.FileName)
	file := secret.ParseFile(secret.FileName, data, new(problem.List))
	if file == nil {
		return nil, nil
	}
	for _, name := range file.Names() {
		if value, ok, _ := file.Get(name, f.Controller.Key); ok {
			values = append(values, value)
		}
	}
	return values, nil
}
