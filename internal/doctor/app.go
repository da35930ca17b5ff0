package doctor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/flow/gitops"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/server"
	"github.com/clawup/clawup/internal/setup"
	"github.com/clawup/clawup/internal/store"
	"github.com/clawup/clawup/internal/words"
)

// HasApp reports whether any of an App's own variables is set.
func HasApp(getenv func(string) string) bool {
	return slices.ContainsFunc([]string{"CLAWUP_APP_ID", "CLAWUP_APP_PRIVATE_KEY", "CLAWUP_WEBHOOK_SECRET", "CLAWUP_REPOS"},
		func(name string) bool { return cmp.Or(getenv(name), getenv(name+"_FILE")) != "" })
}

// patient is the App under examination.
type patient struct {
	server.Config
	app          *github.App
	registration github.Registration
	flow         *gitops.Flow
}

// App checks what `clawup serve` needs, with the same variables.
func App(ctx context.Context, getenv func(string) string) Report {
	config, err := server.FromEnv(getenv)
	checks := faults("variables", err)
	if err == nil {
		checks = append(checks, known("variables", ok("App %d on %s, for %s", config.AppID, config.GitHub.Server, words.Count(len(config.Repos), "repo"))))
	}
	// A cache of its own, since a running App is using the one in the data folder.
	cache, cacheErr := os.MkdirTemp("", "clawup-doctor-")
	defer os.RemoveAll(cache)
	p := &patient{Config: config, flow: gitops.New(gitops.Config{CacheDir: cache})}
	switch p.app, err = github.NewApp(config.GitHub, config.AppID, config.PrivateKey); {
	case cacheErr != nil:
		checks = append(checks, known("app", fault("%v: set TMPDIR to a folder that this user can write to", cacheErr)))
	case err != nil || config.AppID <= 0 || config.GitHub.API == "":
		checks = append(checks, known("app", say(Skipped, "mend the variables first")))
	default:
		checks = append(checks, check{"app", p.checkApp})
	}
	checks = append(checks, folderCheck("data folder", "CLAWUP_DATA_DIR", config.DataDir))
	if config.Backups.Dir != "" {
		checks = append(checks, folderCheck("backup folder", "CLAWUP_BACKUP_DIR", config.Backups.Dir))
	}
	// What is wrong with the variable itself is among the faults above.
	if config.DatabaseURL != "" && store.CheckURL(config.DatabaseURL) == nil {
		checks = append(checks, check{"database", p.checkDatabase})
	}
	return run(ctx, config.Controller.Redactor(), checks)
}

func (p *patient) checkApp(ctx context.Context) result {
	var err error
	if p.registration, err = p.app.Registration(ctx); err != nil {
		return failed(err)
	}
	next := []check{known("permissions", p.checkPermissions()), {"webhook", p.checkWebhook}, {"deliveries", p.checkDeliveries}, {"sign-in", p.checkSignIn}}
	for _, repo := range p.Repos {
		if github.IsRepoName(repo) {
			next = append(next, check{repo, func(ctx context.Context) result { return p.checkInstallation(ctx, repo) }})
		}
	}
	return ok("GitHub accepts the key of %s, which belongs to %s", p.registration.Slug, p.registration.Owner.Login).then(next...)
}

func (p *patient) settingsPage() string {
	return p.GitHub.AppsPage(p.registration.Owner) + "/" + p.registration.Slug
}

func (p *patient) checkPermissions() result {
	r, page := p.registration, p.settingsPage()+"/permissions"
	status, lacks := lacking(r.Rights, github.NeedsOf(r.Owner.Type != github.Person, r.Server))
	var said []string
	if lacks != "" {
		said = append(said, "lacks "+lacks)
	}
	if surplus := r.Surplus(); len(surplus) > 0 {
		status, said = cmp.Or(status, Warning), append(said, "does not need "+strings.Join(surplus, ", "))
	}
	if status == "" {
		return ok("the App has the permissions and events that it needs, and no others")
	}
	return say(status, "the App %s: change that at %s", strings.Join(said, "; and it "), page)
}

// lacking says which needs are not met, and how bad that is. Both results are empty if all are.
func lacking(rights github.Rights, needs []github.Need) (status Status, text string) {
	var parts []string
	for _, need := range needs {
		if titles := rights.Lacks(need); len(titles) > 0 {
			parts = append(parts, strings.Join(titles, " and ")+", for "+need.For)
			if status = cmp.Or(status, Warning); !need.Optional {
				status = Fault
			}
		}
	}
	return status, strings.Join(parts, "; ")
}

func (p *patient) checkDatabase(ctx context.Context) result {
	if err := store.Check(ctx, p.DatabaseURL); err != nil {
		return fault("check CLAWUP_DATABASE_URL: %v", err)
	}
	return ok("PostgreSQL answers, and this user may create tables")
}

// folderCheck accepts a folder that does not exist yet, if the App could make it.
func folderCheck(name, variable, dir string) check {
	return check{name, func(context.Context) result {
		nearest := dir
		for {
			if _, err := os.Stat(nearest); !errors.Is(err, fs.ErrNotExist) || nearest == filepath.Dir(nearest) {
				break
			}
			nearest = filepath.Dir(nearest)
		}
		if err := setup.CanWriteIn(nearest); err != nil {
			return fault("%v: run this as the App's user, give that user the folder, or change %s", err, variable)
		}
		if nearest != dir {
			return ok("%s will be made when it is needed", dir)
		}
		return ok("%s can be written", dir)
	}}
}
