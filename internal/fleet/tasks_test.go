package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/fleet"
)

// taskSecrets marks an optional one with a question mark.
func taskSecrets(f *fleet.Fleet) (names []string) {
	for _, s := range f.TaskSecrets() {
		names = append(names, s.Agent+":"+s.Name+map[bool]string{true: "?"}[s.Optional])
	}
	return names
}

func TestTasks_FillsInEveryDefault(t *testing.T) {
	assert.Empty(t, withWork(t, "    role: lead\n").Tasks.Inbox, "with no board")
	f := withWork(t, "    role: Lead\ntasks: {system: File}\n")
	assert.Equal(t, fleet.Tasks{
		System: fleet.Files, Folder: "tasks", Inbox: "agent-eng", InProgress: "In Progress", InReview: "In Review", Done: "Done",
		Poll: 30 * time.Second, CheckEvery: 5 * time.Minute, StallChecks: 3, Attempts: 3, Errors: 3, HandOffs: 10,
	}, f.Tasks)
	assert.False(t, f.Reads("tasks/cart.md"))
	assert.Empty(t, withWork(t, "    role: lead\ntasks: {system: file, inbox: none}\n").Tasks.Inbox)
	assert.Empty(t, withWork(t, "    role: lead\n  - {identity: ./eng, name: other, role: lead}\ntasks: {system: file}\n").Tasks.Inbox)

	f = withWork(t, "tasks: {system: trello, board: 'https://trello.com/b/AbC123/shop', lists: {Dropped: Canceled}, states: {inReview: QA}, poll: 1m, attempts: 5}\n")
	assert.Equal(t, []any{"AbC123", map[string]string{"dropped": "cancelled", "qa": "started"}, "QA", time.Minute, 5},
		[]any{f.Tasks.Board, f.Tasks.Lists, f.Tasks.InReview, f.Tasks.Poll, f.Tasks.Attempts})
}

func TestTasks_ReportsEachFaultAtItsPlace(t *testing.T) {
	for lines, want := range map[string]string{
		"tasks: {system: lineer}":                                      `8:17: unknown task system "lineer"; did you mean "linear"?`,
		"tasks: {team: ENG}":                                           "system",
		"tasks: {system: file, folder: eng/tasks}":                     "8:31: eng/tasks overlaps an identity",
		"tasks: {system: file, folder: ../tasks}":                      "8:31: tickets need a folder of their own",
		"tasks: {system: file, inbox: agent-enk}":                      `8:30: there is no agent "agent-enk"; did you mean "agent-eng"?`,
		"tasks: {system: file, poll: 30}":                              "8:29: this must be a time",
		"tasks: {system: file, attempts: -1}":                          "8:33: ",
		"tasks: {system: github, repo: shop}":                          "8:31: this must be one repo",
		"tasks: {system: trello, board: Content Squad}":                "8:32: this must be the board's address",
		"tasks: {system: trello, board: b, lists: {a: open}}":          `8:46: unknown type of state "open"`,
		"    stateActions: {started: ad}":                              `8:29: unknown action "ad"; did you mean "add"?`,
		"    stateActions: {canceled: add, Cancelled: remove}":         "8:30: the state cancelled has two rules",
		"    plugins: {openclaw-linear: {stateActions: {started: 1}}}": "8:57: unknown action",
		"    plugins: {openclaw-linear: {stateAction: {}}}":            `did you mean "stateActions"?`,
		"    plugins: {openclaw-linear: {teamIds: ENG}}":               "8:42: this must be a list",
	} {
		_, problems := load(t, small.Append(manifest, lines+"\n"))
		assert.ErrorContains(t, problems.Err(), want, lines)
	}
}

func TestQueue_TheEntrysRulesBeatTheIdentitys(t *testing.T) {
	repo := small.Append(engYAML, `plugins: [openclaw-linear]
pluginDefaults: {openclaw-linear: {stateActions: {Triage: Add, started: add}, teamIds: [OPS]}}
stateActions: {started: remove, In Review: remove}
`)
	usual := map[string]string{"backlog": "add", "unstarted": "add", "completed": "remove", "cancelled": "remove"}
	assert.Equal(t, usual, onlyAgent(t, small).Queue.StateActions)
	q := onlyAgent(t, repo).Queue
	assert.Subset(t, q.StateActions, map[string]string{"triage": "add", "started": "remove", "in review": "remove", "backlog": "add"})
	assert.Equal(t, []string{"OPS"}, q.Teams)

	q = onlyAgent(t, repo.Append(manifest, "    plugins: {openclaw-linear: {stateActions: {started: ignore, backlog: ignore}}}\n    stateActions: {backlog: remove, CANCELED: ignore}\n")).Queue
	assert.Subset(t, q.StateActions, map[string]string{"started": "ignore", "backlog": "remove", "cancelled": "ignore", "in review": "remove"})
	assert.NotContains(t, q.StateActions, "triage")
}

func TestQueue_PrefersItsRolesHandler(t *testing.T) {
	repo := small.Replace(engYAML, "skills: []", "skills: [a-queue-handler, eng-queue-handler, z-queue-handler]")
	for _, role := range []string{"a", "eng", "z"} {
		repo = repo.With("eng/skills/"+role+"-queue-handler/SKILL.md", fmt.Sprintf("---\nname: %s-queue-handler\ndescription: Work\n---\n", role))
	}
	q := onlyAgent(t, repo).Queue
	assert.Equal(t, []any{"eng-queue-handler", false}, []any{q.Skill, q.Builds})
	assert.True(t, onlyAgent(t, repo.Append(manifest, "work: {repos: [acme/shop]}\n")).Queue.Builds)
	q = onlyAgent(t, repo.Append(manifest, "    role: pm\nwork: {repos: [acme/shop]}\n")).Queue
	assert.Equal(t, []any{"a-queue-handler", false}, []any{q.Skill, q.Builds})
}

func TestTasks_CredentialsGoToNoHost(t *testing.T) {
	plain := onlyAgent(t, small).Secrets
	for lines, want := range map[string][]string{
		"tasks: {system: linear}\nsecrets: {linearApiKey: '${env:KEY}'}":              {":KEY", ":LINEAR_WEBHOOK_SECRET?"},
		"    secrets: {linearApiKey: '${env:OWN}'}\ntasks: {system: linear}":          {":LINEAR_API_KEY?", ":LINEAR_WEBHOOK_SECRET?", "agent-eng:OWN"},
		"tasks: {system: trello, board: b}\nsecrets: {trelloToken: '${env:TOKEN}'}":   {":TRELLO_API_KEY", ":TOKEN", ":TRELLO_API_SECRET?"},
		"    secrets: {githubIssuesToken: '${env:OWN}'}\ntasks: {system: github}":     {"agent-eng:OWN"},
		"    plugins: {openclaw-linear: {agentId: agent-eng}}\ntasks: {system: file}": nil,
	} {
		f := withWork(t, lines+"\n")
		assert.Equal(t, want, taskSecrets(f), lines)
		assert.Equal(t, plain, f.AllAgents()[0].Secrets, lines)
	}
}

func TestTasks_AFolderIsBesideTheManifest(t *testing.T) {
	repo := fakefleet.Repo{}
	for name, text := range small.Append(manifest, "tasks: {system: file}\n") {
		repo["squad/"+name] = text
	}
	f, problems := fleet.Load(t.Context(), fleet.Tree{FS: repo.FS(), Dir: "squad"}, nil)
	require.NoError(t, problems.Err())
	assert.Equal(t, "squad/tasks", f.Tasks.Folder)
}

func TestTasks_TheOriginalsExampleIsOnLinear(t *testing.T) {
	shared := os.Getenv("CLAWUP_TEST_SHARED")
	if shared == "" {
		t.Skip("CLAWUP_TEST_SHARED is not set")
	}
	f, problems := fleet.Load(t.Context(), fleet.Tree{FS: os.DirFS(filepath.Join(shared, "corpus/multi-agent"))}, nil)
	require.NoError(t, problems.Err())
	assert.Equal(t, []string{fleet.Linear, "AGE"}, []string{f.Tasks.System, f.Tasks.Team})
	assert.Subset(t, taskSecrets(f), []string{":LINEAR_API_KEY?", "agent-pm:PM_LINEAR_API_KEY", "agent-eng:ENG_LINEAR_API_KEY", "agent-tester:TESTER_LINEAR_WEBHOOK_SECRET?"})
	var queues []string
	for _, a := range f.AllAgents() {
		queues = append(queues, fmt.Sprint(a.Queue.Skill, " ", a.Queue.StateActions["started"], " ", a.Queue.Builds))
	}
	assert.Equal(t, []string{"eng-queue-handler add true", "pm-queue-handler remove false", "tester-queue-handler add false"}, queues)
}
