package controller

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/source"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/file"
	issues "github.com/clawup/clawup/internal/tracker/github"
	"github.com/clawup/clawup/internal/tracker/linear"
	"github.com/clawup/clawup/internal/tracker/trello"
	"github.com/clawup/clawup/internal/words"
)

// ErrNoBoard means that the fleet has no task system.
var ErrNoBoard = errors.New("the fleet has no task system: add tasks to " + fleet.ManifestName)

// ErrNoGitHub means that a board is on GitHub, and its BoardAccess has no way there.
var ErrNoGitHub = errors.New("there is no token for GitHub here")

// BoardAccess is how a controller reaches issues and files. Linear and Trello need none of it.
type BoardAccess struct {
	GitHub func(ctx context.Context, repo string) (*github.Client, error)
	Cache  *source.Cache
	// Dir is the top of a working tree. If it is set, files are read and written there, unless the manifest names a repo or a branch.
	Dir string
}

// Board opens the fleet's task system. It outlives the fleet, and should be kept for as long as BoardStamp is the same.
// Settings or credentials that cannot work give a tracker.ErrRefused.
func (f *Fleet) Board(ctx context.Context, access BoardAccess) (tracker.Tracker, error) {
	t := f.Files.Tasks
	keys, err := f.boardKeys()
	if err != nil {
		return nil, err
	}
	token := registry.TaskSystems[t.System].Token
	noToken := token != "" && t.System != fleet.GitHub && keys.shared[token] == "" && len(keys.agents) == 0
	if noToken || t.System == fleet.Trello && keys.shared[registry.TrelloKey] == "" {
		return nil, tracker.Refuse("%w", lacking(f.config.MissingBoardSecrets(f.Files)))
	}
	agents, teams := f.boardAgents()
	switch t.System {
	case "":
		return nil, ErrNoBoard
	case fleet.Linear:
		return linear.New(linear.Config{
			URL: f.config.getenv("LINEAR_API_URL"), Team: t.Team, Project: t.Project, Teams: teams,
			Token: keys.shared[registry.LinearKey], Agents: keys.agents,
		})
	case fleet.Trello:
		lists := map[string]tracker.StateType{}
		for name, kind := range t.Lists {
			lists[name] = tracker.StateType(kind)
		}
		return trello.New(trello.Config{
			URL: f.config.getenv("TRELLO_API_URL"), Board: t.Board, Lists: lists,
			Key: keys.shared[registry.TrelloKey], Token: keys.shared[registry.TrelloToken], Agents: keys.agents,
		})
	}
	if t.InFolder() && access.Dir != "" {
		return file.InFolder(access.Dir, t.Folder, agents...)
	}
	repo := cmp.Or(t.Repo, f.repo)
	if repo == "" {
		return nil, tracker.Refuse("the fleet is in no repo on GitHub: name the tickets' repo in %s, as tasks.repo", fleet.ManifestName)
	} else if access.GitHub == nil {
		return nil, tracker.Refuse("the tickets are in %s, and %w", repo, ErrNoGitHub)
	}
	client, err := access.GitHub(ctx, repo)
	if err != nil {
		return nil, fmt.Errorf("reaching the tickets in %s: %w", repo, err)
	}
	if t.System == fleet.GitHub {
		return issues.New(client, keys.agents)
	}
	if t.Branch == "" {
		settings, err := client.Settings(ctx)
		if t.Branch = settings.DefaultBranch; err != nil {
			return nil, err
		}
	}
	return file.New(file.Config{Client: client, Cache: access.Cache, Branch: t.Branch, Folder: t.Folder, Agents: agents})
}

func lacking(names []string) error {
	if len(names) == 0 {
		return errors.New("a credential of the task system is blank: see `clawup secrets list`")
	}
	return fmt.Errorf("the task system needs %s: run `clawup secrets set %s`", words.List(names, 10), names[0])
}

// boardAgents is what a board must know of the agents: their names for files, and on Linear the teams of each.
func (f *Fleet) boardAgents() (names []string, teams map[string][]string) {
	teams = map[string][]string{}
	for _, a := range f.Files.AllAgents() {
		if f.Files.Tasks.System == fleet.Files {
			names = append(names, a.Name)
		} else if len(a.Queue.Teams) > 0 {
			teams[a.Name] = a.Queue.Teams
		}
	}
	return names, teams
}

// boardKeys are the values of a fleet's TaskSecrets.
type boardKeys struct {
	shared map[string]string // by variable
	agents map[string]string // the token of each that has a user
	hooks  []string
}

func (f *Fleet) boardKeys() (boardKeys, error) {
	system := registry.TaskSystems[f.Files.Tasks.System]
	keys := boardKeys{shared: map[string]string{}, agents: map[string]string{}}
	for _, s := range f.Files.TaskSecrets() {
		value := s.Literal
		if s.Name != "" {
			var err error
			if value, _, err = f.secret(s.Name); err != nil {
				return keys, err
			}
		}
		switch value = strings.TrimSpace(value); {
		case value == "":
		case s.Variable == system.HookSecret:
			keys.hooks = append(keys.hooks, value)
		case s.Agent == "":
			keys.shared[s.Variable] = value
		default:
			keys.agents[s.Agent] = value
		}
	}
	return keys, nil
}

// BoardStamp changes when the task system's settings or credentials do. It tells nothing of either.
func (f *Fleet) BoardStamp() (string, error) {
	keys, err := f.boardKeys()
	mac := hmac.New(sha256.New, []byte(f.config.Key.Reveal()))
	agents, teams := f.boardAgents()
	fmt.Fprintf(mac, "%#v %#v %q %q %q", f.Files.Tasks, keys, f.repo, agents, teams)
	return hex.EncodeToString(mac.Sum(nil)), err
}

// BoardHookSecrets returns each secret that may sign a webhook of Linear or Trello.
func (f *Fleet) BoardHookSecrets() ([]string, error) {
	keys, err := f.boardKeys()
	return slices.Compact(slices.Sorted(slices.Values(keys.hooks))), err
}

// MissingBoardSecrets names, in order, each credential that the task system lacks. An apply stops for none of them. It needs no key.
func (c Config) MissingBoardSecrets(files *fleet.Fleet) (names []string) {
	served := map[string]bool{} // by the shared account, which comes first
	for _, s := range files.TaskSecrets() {
		if s.Name == "" || c.has(files, s.Name) {
			served[s.Variable] = served[s.Variable] || s.Agent == ""
		} else if !s.Optional && !served[s.Variable] {
			names = append(names, s.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
