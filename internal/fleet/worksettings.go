package fleet

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/yamlfile"
)

// WorkSettings is the manifest's work key as it is written. Fleet.Work is what it comes to.
type WorkSettings struct {
	Repos         []any    `yaml:"repos"` // each a name or a repoSettings
	Setup         []string `yaml:"setup"`
	Checks        []string `yaml:"checks"`
	ChecksTimeout string   `yaml:"checksTimeout"`
	TurnTimeout   string   `yaml:"turnTimeout"`
	BuildTimeout  string   `yaml:"buildTimeout"`
	Approve       bool     `yaml:"approve"`
	ReviewBots    []string `yaml:"reviewBots"`
	Rounds        int      `yaml:"rounds"`
}

type repoSettings struct {
	Name   string   `yaml:"name" required:"true"`
	Setup  []string `yaml:"setup"`
	Checks []string `yaml:"checks"`
}

// DefaultMaxRuns is how many runs an agent has at once, unless its entry says otherwise.
const DefaultMaxRuns = 2

const (
	repoVariable = "GITHUB_REPO"
	botSuffix    = "[bot]"
	maxRounds    = 20
	minTimeout   = time.Second
	maxTimeout   = 6 * time.Hour
)

var (
	defaultWork = Work{ChecksTimeout: 20 * time.Minute, TurnTimeout: 30 * time.Minute, BuildTimeout: 2 * time.Hour, Rounds: 3}
	// A repo is owner/name, or an address that it can be cloned from. One with a password is none.
	repoShape = regexp.MustCompile(`(?i)^(?:(?:https?://|ssh://git@)[\w.-]+(?::\d+)?/|git@[\w.-]+:|github\.com/)?(\w[\w-]*)/([\w.-]+?)(?:\.git)?/?$`)
	botShape  = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)
)

func repoName(written string) (string, bool) {
	parts := repoShape.FindStringSubmatch(strings.TrimSpace(written))
	if parts == nil || strings.Trim(parts[2], ".") == "" {
		return "", false
	}
	return parts[1] + "/" + parts[2], true
}

func (l *loading) settleWork() {
	s, w, at := &l.WorkSettings, &l.Work, l.At.In("work")
	w.Approve, w.Rounds = s.Approve, cmp.Or(s.Rounds, w.Rounds)
	if w.Rounds > maxRounds {
		l.errorf(at.In("rounds"), "rounds is at most %d, since each one calls two agents' models", maxRounds)
	}
	w.ChecksTimeout = cmp.Or(l.timeout(s.ChecksTimeout, at.In("checksTimeout")), w.ChecksTimeout)
	w.TurnTimeout = cmp.Or(l.timeout(s.TurnTimeout, at.In("turnTimeout")), w.TurnTimeout)
	w.BuildTimeout = cmp.Or(l.timeout(s.BuildTimeout, at.In("buildTimeout")), w.BuildTimeout)
	for i, written := range s.ReviewBots {
		name := strings.TrimSuffix(strings.TrimPrefix(lower(written), "@"), botSuffix)
		if !botShape.MatchString(name) {
			l.errorf(at.In("reviewBots", i), "this must be the login of one GitHub App, such as coderabbitai")
		}
		w.ReviewBots = append(w.ReviewBots, name+botSuffix)
	}
	slices.Sort(w.ReviewBots)
	w.ReviewBots = slices.Compact(w.ReviewBots)

	shared := WorkRepo{Setup: l.commands(s.Setup, at.In("setup")), Checks: l.commands(s.Checks, at.In("checks"))}
	for i, written := range s.Repos {
		l.addWorkRepo(written, shared, at.In("repos", i))
	}
	if s.Repos == nil {
		l.addDefaultWorkRepo(shared)
	}
	slices.SortFunc(w.Repos, func(a, b WorkRepo) int { return strings.Compare(lower(a.Name), lower(b.Name)) })
}

func (l *loading) addWorkRepo(written any, repo WorkRepo, at yamlfile.Place) {
	var own repoSettings
	if _, isMap := written.(map[string]any); isMap {
		at.Decode("an entry of repos", &own, &l.problems)
		if own.Setup != nil {
			repo.Setup = l.commands(own.Setup, at.In("setup"))
		}
		if own.Checks != nil {
			repo.Checks = l.commands(own.Checks, at.In("checks"))
		}
		if at = at.In("name"); own.Name == "" {
			return
		}
	} else {
		own.Name, _ = written.(string)
	}
	name, ok := repoName(own.Name)
	if !ok {
		l.errorf(at, "this must be one repo as owner/name, such as acme/shop")
	} else if _, twice := l.Work.Repo(name); twice {
		l.errorf(at, "%s is under repos twice; keep one", name)
	} else {
		repo.Name = name
		l.Work.Repos = append(l.Work.Repos, repo)
	}
}

// addDefaultWorkRepo finds no fault in a manifest without work, where the variable may be any text for the templates.
func (l *loading) addDefaultWorkRepo(repo WorkRepo) {
	var ok bool
	if repo.Name, ok = repoName(l.TemplateVars[repoVariable]); ok {
		l.Work.Repos = []WorkRepo{repo}
	} else if at := l.At.In("work"); at.Written() {
		l.warnf(at, "work has no effect without a repo; add repos: [owner/name], or set %s under templateVars to one", repoVariable)
	}
}

func (l *loading) commands(written []string, at yamlfile.Place) (commands []string) {
	for i, command := range written {
		if command = strings.TrimSpace(command); command == "" {
			l.errorf(at.In(i), "this command is empty, and would always pass; remove it, or put quotes around it if it starts with # or !")
		} else if strings.Contains(command, "${env:") {
			l.errorf(at.In(i), "setup and checks run a pull request's code, so they get no secret; remove ${env:...}")
		}
		commands = append(commands, command)
	}
	return commands
}

// timeout returns zero if none is written.
func (l *loading) timeout(written string, at yamlfile.Place) time.Duration {
	limit, err := time.ParseDuration(strings.ReplaceAll(lower(written), " ", ""))
	if written != "" && (err != nil || limit < minTimeout || limit > maxTimeout) {
		l.errorf(at, "this must be a time from 1s to 6h with its unit, such as 90s, 20m or 1h30m")
	}
	return limit
}
