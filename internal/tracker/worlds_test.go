package tracker_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	fakelinear "github.com/clawup/clawup/internal/fake/linear"
	faketrello "github.com/clawup/clawup/internal/fake/trello"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/source"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/file"
	issues "github.com/clawup/clawup/internal/tracker/github"
	"github.com/clawup/clawup/internal/tracker/linear"
	"github.com/clawup/clawup/internal/tracker/trello"
)

// world is a system on its stand-in. ada may write to the board, and eve may not. The agent eng has the user titus, and pm has none.
type world struct {
	tracker.Tracker
	open      func(author, title string, labels ...string) string
	comment   func(ticket, author, text string)
	remove    func(ticket string) // nil if List cannot tell of that
	age       func()
	drop      func(replies int)
	limit     func() // nil if there is none
	calls     func() int
	badToken  func(token string) tracker.Tracker // nil if agents have no users
	ownStates bool
	pageSize  int
	idle      int // the calls of a List that finds nothing
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func everySystem(t *testing.T, test func(*testing.T, world)) {
	for name, start := range map[string]func(*testing.T) world{"linear": onLinear, "github": onGitHub, "trello": onTrello, "file": inFiles, "folder": inFolder} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

// startLinear checks at the end that all that was sent fits Linear's schema.
func startLinear(t *testing.T) *fakelinear.Server {
	s := fakelinear.Start()
	t.Cleanup(func() {
		s.Close()
		checkSchema(t, s.Requests())
	})
	return s
}

// On Linear and Trello, the account that serves all is ada's own.
func onLinear(t *testing.T) world {
	s := startLinear(t)
	ada := s.AddUser("ada")
	with := func(token string) tracker.Tracker {
		return must(linear.New(linear.Config{URL: s.URL, Team: "eng", Token: ada, Agents: map[string]string{"eng": token}}))
	}
	return world{
		Tracker: with(s.AddUser("titus")), badToken: with, comment: s.Comment, remove: s.Delete, age: s.Age, drop: s.DropReplies, pageSize: 50, idle: 1, ownStates: true,
		open:  func(author, title string, labels ...string) string { return s.Open("ENG", author, title, labels...) },
		limit: func() { s.Limit(time.Now().Add(time.Hour)) },
		calls: func() int { return len(s.Requests()) },
	}
}

func onTrello(t *testing.T) world {
	s := faketrello.Start("Ideas", "Backlog", "To Do", "In Progress", "In Review", "Done", "Dropped")
	t.Cleanup(func() {
		s.Close()
		require.NotRegexp(t, "ATTA|"+faketrello.Key, strings.Join(s.Calls(), "\n"), "no address holds a secret")
	})
	ada := s.AddMember("ada", "admin")
	s.AddMember("eve", "observer")
	with := func(token string) tracker.Tracker {
		return must(trello.New(trello.Config{
			URL: s.URL, Board: faketrello.Board, Key: faketrello.Key, Token: ada, Agents: map[string]string{"eng": token},
			Lists: map[string]tracker.StateType{"dropped": "canceled"},
		}))
	}
	return world{
		Tracker: with(s.AddMember("titus", "normal")), badToken: with, comment: s.Comment, remove: s.Archive, age: s.Age, drop: s.DropReplies, limit: s.Limit,
		open: func(author, title string, labels ...string) string {
			return s.Open("To Do", strings.Replace(author, "eve", "eve@example.com", 1), title, labels...)
		},
		calls: func() int { return len(s.Calls()) }, pageSize: 1000, idle: 3, ownStates: true,
	}
}

type hub struct {
	*fakegithub.Server
	repo   *fakegithub.Repo
	client *github.Client
}

func startGitHub(t *testing.T) hub {
	s := must(fakegithub.Start())
	t.Cleanup(s.Close)
	repo := s.NewRepo("acme/fleet", fakegithub.RepoOptions{})
	repo.Commit("main", "Start", fakegithub.Files{"clawup.yaml": fakegithub.Text("agents: []\n"), "README.md": fakegithub.Text("---\ntitle: Outside\n---\n")})
	repo.Grant("ada", fakegithub.Write)
	app := must(github.NewApp(github.Endpoints{API: s.URL, Server: s.URL}, s.AppID, s.PrivateKey()))
	return hub{s, repo, app.Client(repo.InstallationID, repo.FullName)}
}

// world has what the two systems on GitHub share. writes is the path of the calls that change something.
func (h hub) world(writes string) world {
	var dropping *fakegithub.Injected
	return world{
		drop: func(replies int) {
			if dropping != nil {
				dropping.Clear()
			}
			if replies > 0 {
				dropping = h.Inject(fakegithub.Fault{Path: writes, Drop: true, Times: replies, Match: func(c fakegithub.Call) bool { return c.Method != http.MethodGet }})
			}
		},
		limit: func() {
			h.Inject(fakegithub.Fault{Path: "^/repos/", Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3600"}}})
		},
		calls: func() int { return len(h.Calls()) }, age: func() {}, pageSize: 100, idle: 1,
	}
}

func onGitHub(t *testing.T) world {
	h := startGitHub(t)
	h.repo.Commit("edit", "Edit", fakegithub.Files{"a": fakegithub.Text("a")})
	h.repo.OpenPull(fakegithub.PullOptions{Head: "edit"})
	all, w := h.ServeTickets(), h.world("/issues")
	w.badToken = func(token string) tracker.Tracker { return must(issues.New(h.client, map[string]string{"eng": token})) }
	w.Tracker, w.age = w.badToken(h.repo.PersonalToken("titus", fakegithub.Write)), all.Age
	w.open = func(author, title string, labels ...string) string {
		return fmt.Sprint(all.Open(h.repo, author, title, labels...))
	}
	w.comment = func(ticket, author, text string) { all.Comment(must(strconv.ParseInt(ticket, 10, 64)), author, text) }
	return w
}

func (h hub) files(t *testing.T, folder string) (tracker.Tracker, error) {
	return file.New(file.Config{Client: h.client, Cache: source.NewCache(t.TempDir(), source.CacheOptions{}), Branch: "main", Folder: folder})
}

func (h hub) put(path, text string) {
	h.repo.Commit("main", "Edit", fakegithub.Files{path: fakegithub.Text(text)})
}

func (h hub) text(path string) string { return h.repo.Files("main")[path].Data }

func inFiles(t *testing.T) world {
	h := startGitHub(t)
	w := h.world("/git/refs")
	w.Tracker = must(h.files(t, "tasks"))
	w.remove = func(ticket string) {
		h.repo.Commit("main", "Remove", fakegithub.Files{"tasks/" + ticket + ".md": fakegithub.Deleted()})
	}
	return w.withFiles(h.put, h.text)
}

// withFiles has people edit the files of the folder tasks.
func (w world) withFiles(put func(path, text string), text func(path string) string) world {
	count := 0
	w.pageSize = 2
	w.open = func(author, title string, labels ...string) string {
		count++
		put(fmt.Sprintf("tasks/n%d.md", count), fmt.Sprintf("---\ntitle: %s\nauthor: %s\nlabels: [%s]\n---\n", title, author, strings.Join(labels, ", ")))
		return fmt.Sprint("n", count)
	}
	w.comment = func(ticket, author, words string) {
		put("tasks/"+ticket+".md", text("tasks/"+ticket+".md")+"\n## Comment by "+author+"\n"+words)
	}
	return w
}
