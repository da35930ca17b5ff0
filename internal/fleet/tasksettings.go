package fleet

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/registry"
	"github.com/clawup/clawup/internal/yamlfile"
)

// TaskSettings is the manifest's tasks key as it is written. Fleet.Tasks is what it comes to.
type TaskSettings struct {
	System  string            `yaml:"system" required:"true"`
	Team    string            `yaml:"team"`
	Project string            `yaml:"project"`
	Board   string            `yaml:"board"`
	Lists   map[string]string `yaml:"lists"`
	Repo    string            `yaml:"repo"`
	Folder  string            `yaml:"folder"`
	Branch  string            `yaml:"branch"`

	Inbox  string     `yaml:"inbox"`
	States TaskStates `yaml:"states"`

	Poll        string `yaml:"poll"`
	CheckEvery  string `yaml:"checkEvery"`
	StallChecks int    `yaml:"stallChecks"`
	Attempts    int    `yaml:"attempts"`
	Errors      int    `yaml:"errors"`
	HandOffs    int    `yaml:"handOffs"`
}

// TaskStates are a board's own names for the states of an engineer's ticket.
type TaskStates struct {
	InProgress string `yaml:"inProgress"`
	InReview   string `yaml:"inReview"`
	Done       string `yaml:"done"`
}

const (
	teamVariable = "LINEAR_TEAM"
	noInbox      = "none"
	maxTaskCount = 100
)

var (
	defaultTasks = Tasks{
		InProgress: "In Progress", InReview: "In Review", Done: "Done",
		Poll: 30 * time.Second, CheckEvery: 5 * time.Minute, StallChecks: 3, Attempts: 3, Errors: 3, HandOffs: 10,
	}
	// A board is its id, or the address that holds it.
	boardShape  = regexp.MustCompile(`^(?:(?:https://)?trello\.com/b/)?([0-9A-Za-z]+)(?:/.*)?$`)
	branchShape = regexp.MustCompile(`^\w[\w-]*([./]\w[\w-]*)*$`)
	stateTypes  = []string{"triage", "backlog", "unstarted", "started", "completed", "cancelled"}
)

// settleTasks settles what does not depend on the agents.
func (l *loading) settleTasks() {
	s, at := &l.TaskSettings, l.At.In("tasks")
	text := strings.TrimSpace
	count := func(key string, written, usual int) int {
		if written > maxTaskCount {
			l.errorf(at.In(key), "%s is at most %d", key, maxTaskCount)
		}
		return cmp.Or(written, usual)
	}
	t := &l.Tasks
	t.System = lower(s.System)
	t.Poll = cmp.Or(l.timeout(s.Poll, at.In("poll")), t.Poll)
	t.CheckEvery = cmp.Or(l.timeout(s.CheckEvery, at.In("checkEvery")), t.CheckEvery)
	t.StallChecks, t.Attempts = count("stallChecks", s.StallChecks, t.StallChecks), count("attempts", s.Attempts, t.Attempts)
	t.Errors, t.HandOffs = count("errors", s.Errors, t.Errors), count("handOffs", s.HandOffs, t.HandOffs)
	if t.System == Linear || t.System == Trello { // the others have just the usual states
		t.InProgress = cmp.Or(text(s.States.InProgress), t.InProgress)
		t.InReview = cmp.Or(text(s.States.InReview), t.InReview)
		t.Done = cmp.Or(text(s.States.Done), t.Done)
	}
	switch t.System {
	case "":
		return
	case Linear:
		t.Team, t.Project = text(s.Team), text(s.Project)
	case Trello:
		l.settleTrello(at)
	case GitHub:
		l.settleTaskRepo(at.In("repo"))
	case Files:
		l.settleTaskRepo(at.In("repo"))
		l.settleTaskFolder(at)
	default:
		l.errorf(at.In("system"), "unknown task system %q; %s", s.System, problem.Suggest(t.System, registry.TaskSystems.Names()))
		t.System = ""
		return
	}
	for key, systems := range map[string][]string{
		"team": {Linear}, "project": {Linear}, "board": {Trello}, "lists": {Trello}, "states": {Linear, Trello},
		"repo": {GitHub, Files}, "folder": {Files}, "branch": {Files},
	} {
		if at.In(key).Written() && !slices.Contains(systems, t.System) {
			l.warnf(at.In(key), "%s has no effect with the system %s; remove it", key, t.System)
		}
	}
}

func (l *loading) settleTrello(at yamlfile.Place) {
	s, t := &l.TaskSettings, &l.Tasks
	if parts := boardShape.FindStringSubmatch(strings.TrimSpace(s.Board)); parts != nil {
		t.Board = parts[1]
	} else if s.Board == "" {
		l.warnf(at, "no ticket is worked until the board is named; add board: with its address, such as https://trello.com/b/AbCd1234")
	} else {
		l.errorf(at.In("board"), "this must be the board's address, such as https://trello.com/b/AbCd1234, or the id in it")
	}
	t.Lists = map[string]string{}
	t.Lists[lower(t.InProgress)], t.Lists[lower(t.InReview)], t.Lists[lower(t.Done)] = "started", "started", "completed"
	maps.DeleteFunc(t.Lists, func(name, _ string) bool { return slices.Contains([]string{"in progress", "in review", "done"}, name) }) // known anyway
	for name, written := range s.Lists {
		if t.Lists[lower(name)] = stateKey(written); !slices.Contains(stateTypes, stateKey(written)) {
			l.errorf(at.In("lists", name), "unknown type of state %q; %s", written, problem.Suggest(lower(written), stateTypes))
		}
	}
}

func (l *loading) settleTaskRepo(at yamlfile.Place) {
	var ok bool
	if l.Tasks.Repo, ok = repoName(l.TaskSettings.Repo); !ok && l.TaskSettings.Repo != "" {
		l.errorf(at, "this must be one repo as owner/name, such as acme/shop")
	}
}

func (l *loading) settleTaskFolder(at yamlfile.Place) {
	s, t := &l.TaskSettings, &l.Tasks
	if t.Branch = strings.TrimSpace(s.Branch); t.Branch != "" && !branchShape.MatchString(t.Branch) {
		l.errorf(at.In("branch"), "this must be the name of a branch, such as tickets")
	}
	folder := path.Clean(strings.ReplaceAll(cmp.Or(strings.TrimSpace(s.Folder), "tasks"), `\`, "/"))
	if !fs.ValidPath(folder) || strings.Contains("/"+folder, "/.") {
		l.errorf(at.In("folder"), "tickets need a folder of their own that is not hidden, beside or below the manifest, such as tasks")
	} else if t.Folder = folder; t.Repo == "" {
		t.Folder = path.Join(l.dir, folder)
	}
}

// settleBoard settles the rest of the tasks key.
func (l *loading) settleBoard(agents []*Agent) {
	t, at := &l.Tasks, l.At.In("tasks")
	for _, a := range agents {
		switch routes := slices.ContainsFunc(a.Plugins, func(p Plugin) bool { return p.Name == registry.LinearPlugin }); {
		case routes && l.TaskSettings.System == "":
			t.System = Linear
		case t.System != Linear:
			a.Queue.Teams = nil
		}
	}
	if t.System == Linear && t.Team == "" {
		t.Team = strings.TrimSpace(l.TemplateVars[teamVariable])
	}
	if t.Folder != "" && t.InFolder() && l.Reads(t.Folder) {
		l.errorf(at.In("folder"), "%s overlaps an identity or another file of the fleet, so each ticket would be deployed; give the tickets another folder", t.Folder)
	}
	if t.System != "" {
		l.settleInbox(agents, at.In("inbox"))
	}
	l.settleTaskSecrets(at)
}

func (l *loading) settleInbox(agents []*Agent, at yamlfile.Place) {
	var names, leads []string
	for _, a := range agents {
		if names = append(names, a.Name); a.Enabled && lower(a.Role) == "lead" {
			leads = append(leads, a.Name)
		}
	}
	switch written := lower(l.TaskSettings.Inbox); {
	case written == "" && len(leads) == 1:
		l.Tasks.Inbox = leads[0]
	case written == "" || written == noInbox:
	case slices.Contains(names, written):
		l.Tasks.Inbox = written
	case len(agents) == len(l.Agents): // otherwise it may be one whose identity could not be read
		l.errorf(at, "there is no agent %q; %s", written, problem.Suggest(written, append(names, noInbox)))
	}
}

// TaskFolder returns the folder of a tree that holds its own fleet's tickets, or "". Like WorkRepos, it reads only the manifest.
func TaskFolder(files fs.FS) string {
	if tasks := readTasks(files); tasks.Repo == "" {
		return tasks.Folder
	}
	return ""
}

// TaskRepo returns the repo that the manifest names for its tickets, or "".
func TaskRepo(files fs.FS) string { return readTasks(files).Repo }

func readTasks(files fs.FS) Tasks {
	l := start(Tree{FS: files})
	if l.readManifest() {
		l.settleTasks()
	}
	if l.problems.Failed() {
		return Tasks{}
	}
	return l.Tasks
}
