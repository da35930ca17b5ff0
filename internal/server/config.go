package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/flow/drift"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/store"
)

// Config is what Run needs.
type Config struct {
	AppID         int64
	PrivateKey    []byte // PEM
	WebhookSecret string
	Repos         []string         // owner/name, in any letter case
	GitHub        github.Endpoints // an empty address follows from the other; github.com if both are
	DataDir       string
	Listen        string
	// Controller may be empty: the App then plans, and each apply says what is missing.
	Controller controller.Config

	// The rest is optional.
	DatabaseURL  string        // of PostgreSQL, which replicas share; empty for SQLite in DataDir
	SweepEvery   time.Duration // zero for never
	OnlyBudgets  bool          // a sweep looks for no drift, and repairs nothing
	CatchUpEvery time.Duration // zero for never, not even at the start
	Backups      drift.Backups
	Listener     net.Listener // used in place of Listen; Run closes it
	Log          *slog.Logger
	Grace        time.Duration // that running jobs get at shutdown; 20 seconds by default

	URL                    string // at which browsers reach the server, with no final slash
	ClientID, ClientSecret string // for signing in to the dashboard
	MetricsToken           string // that a scraper sends to get the names of repos and agents
}

// FromEnv reads the App's variables and the controller's. Its error names every fault, one to a line.
func FromEnv(getenv func(string) string) (Config, error) {
	var faults []error
	fault := func(format string, args ...any) { faults = append(faults, fmt.Errorf(format, args...)) }
	required := func(name, mend string) string {
		value, err := secret.FromEnv(getenv, name)
		if err != nil {
			faults = append(faults, err)
		} else if value == "" {
			fault("%s is not set: set it, or %[1]s_FILE, to %s", name, mend)
		}
		return value
	}
	c := Config{
		PrivateKey:    []byte(required("CLAWUP_APP_PRIVATE_KEY", "the private key from the App's settings page")),
		WebhookSecret: required("CLAWUP_WEBHOOK_SECRET", "the webhook secret in the App's settings"),
		Repos:         strings.FieldsFunc(getenv("CLAWUP_REPOS"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }),
		DataDir:       getenv("CLAWUP_DATA_DIR"),
		CatchUpEvery:  catchUpEvery,
		Listen:        cmp.Or(getenv("CLAWUP_LISTEN"), ":8080"),
	}
	var err error
	if c.AppID, err = strconv.ParseInt(strings.TrimSpace(getenv("CLAWUP_APP_ID")), 10, 64); err != nil || c.AppID <= 0 {
		fault("CLAWUP_APP_ID must be a number: set it to the App ID on the App's settings page, not the Client ID")
	}
	c.GitHub, _ = github.NewEndpoints(getenv("GITHUB_API_URL"), getenv("GITHUB_SERVER_URL")) // controller.FromEnv names the fault
	if _, err := github.NewApp(c.GitHub, c.AppID, c.PrivateKey); err != nil && len(c.PrivateKey) > 0 {
		fault("CLAWUP_APP_PRIVATE_KEY is %w: give it the whole .pem file with its line breaks, or name the file in CLAWUP_APP_PRIVATE_KEY_FILE", err)
	}
	if len(c.Repos) == 0 {
		fault("CLAWUP_REPOS is not set: list the fleet repos that this App may deploy, as owner/name, with commas between")
	}
	for i, repo := range c.Repos {
		if !github.IsRepoName(repo) || strings.HasSuffix(repo, ".git") {
			fault("entry %d of CLAWUP_REPOS is not a repo's name: write it as owner/name, with no URL, wildcard or .git", i+1)
		}
	}
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		fault("CLAWUP_LISTEN is not an address: write it as :8080 or 127.0.0.1:8080")
	}
	if c.DataDir == "" {
		home, err := os.UserConfigDir()
		if err != nil {
			fault("CLAWUP_DATA_DIR is not set, and this user has no home: set it to a folder that outlives a restart")
		}
		c.DataDir = filepath.Join(home, "clawup", "data")
	}
	if c.DatabaseURL, err = secret.FromEnv(getenv, "CLAWUP_DATABASE_URL"); err != nil {
		faults = append(faults, err)
	} else if err := store.CheckURL(c.DatabaseURL); err != nil && c.DatabaseURL != "" {
		fault("CLAWUP_DATABASE_URL is %w", err)
	}
	c.Controller, err = controller.FromEnv(getenv)
	faults = append(faults, err, c.watchFromEnv(getenv), c.dashboardFromEnv(getenv))
	return c, errors.Join(faults...)
}
