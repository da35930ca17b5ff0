package ticket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/controller"
	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	fakegateway "github.com/clawup/clawup/internal/fake/gateway"
	fakehost "github.com/clawup/clawup/internal/fake/host"
	fakelinear "github.com/clawup/clawup/internal/fake/linear"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/tracker"
	"github.com/clawup/clawup/internal/tracker/linear"
)

// Juno, Titus and Scout share a host, and the spare has its own. On the board, ada may write and eve may not.
const (
	pm, eng, tester, spare = "agent-pm", "agent-eng", "agent-tester", "agent-spare"
	studioHost, spareHost  = "team-studio-fsn1", "team-agent-spare-fsn1"

	modelKey = "planted-model-key-0123456789-abcdefghij"
	patience = 2 * time.Minute
)

var home = github.Origin{Repo: "acme/fleet", Installation: 1, DefaultBranch: "main"}

func teamFiles() fakefleet.Repo {
	files := fakefleet.Repo{
		"clawup.yaml": strings.Replace(fakefleet.Header, "Owner", "Ada", 1) + `agents:
  - {identity: ./pm, host: studio, displayName: Juno}
  - {identity: ./eng, host: studio, displayName: Titus}
  - {identity: ./tester, host: studio, displayName: Scout}
  - {identity: ./spare}
`,
		"pm/skills/pm-queue-handler/SKILL.md": "---\nname: pm-queue-handler\ndescription: Prepares a ticket.\n---\n",
	}
	for _, name := range []string{"pm", "eng", "tester", "spare"} {
		files[name+"/identity.yaml"], files[name+"/SOUL.md"] = fakefleet.Identity(name), "You work for {{OWNER_NAME}}.\n"
	}
	return files.Replace("pm/identity.yaml", "skills: []", "skills: [pm-queue-handler]")
}

// site is a deployed fleet.
type site struct {
	dir    string
	cloud  *fakehost.Cloud
	config controller.Config
	files  fakefleet.Repo

	failure error // of the deploy
}

func (s *site) deploy(files fakefleet.Repo) (err error) {
	ctx := context.Background()
	if s.dir, err = os.MkdirTemp("", "ticket"); err != nil {
		return err
	}
	if s.cloud, err = fakehost.New(s.dir); err != nil {
		return err
	}
	s.config = controller.Config{HetznerToken: s.cloud.Token, HetznerEndpoint: s.cloud.URL, Dial: s.cloud.Dial, Identities: &fleet.Cache{}}
	if s.config.Key, err = secret.GenerateKey(); err != nil {
		return err
	}
	secrets := secret.NewFile(s.config.Key)
	if err := secrets.Set("ANTHROPIC_API_KEY", modelKey); err != nil {
		return err
	}
	s.files = files.With(secret.FileName, string(secrets.Marshal()))
	f, err := s.config.Open(ctx, fleet.Tree{FS: s.files.FS()}, "")
	if err != nil {
		return err
	}
	defer f.Close()
	report, err := f.Apply(ctx, reconcile.Run{Commit: "c1"})
	for _, h := range report.Hosts {
		if h.Failure != nil {
			err = errors.Join(err, fmt.Errorf("%+v", h.Failure))
		}
	}
	return err
}

// forget removes the ledgers.
func (s *site) forget() error {
	return filepath.WalkDir(s.dir, func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() && d.Name() == "ledgers" {
			return os.RemoveAll(path)
		}
		return nil
	})
}

func (s *site) close() {
	if s.cloud != nil {
		if err := errors.Join(s.cloud.Close(), os.RemoveAll(s.dir)); err != nil {
			fmt.Println(err)
		}
	}
}

// Tests that run side by side each borrow a fleet, since an agent has one ledger. There are few, since each costs a deploy.
var (
	idle     = make(chan *site, 3)
	borrowed sync.Map // by test
)

func TestMain(m *testing.M) {
	sites := make([]site, cap(idle))
	for i := range sites {
		idle <- &sites[i]
	}
	m.Run()
	for i := range sites {
		sites[i].close()
	}
}

// borrow makes the test parallel. Subtests that borrow must have a parent that does not.
func borrow(t testing.TB) *site {
	if s, ok := borrowed.Load(t); ok {
		return s.(*site)
	}
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	s := <-idle
	borrowed.Store(t, s)
	t.Cleanup(func() { idle <- s })
	if s.dir == "" {
		s.failure = s.deploy(teamFiles())
	}
	require.NoError(t, s.failure)
	return s
}

// rig is one test's board, and a controller that serves the fleet from it.
type rig struct {
	t      testing.TB
	site   *site
	linear *fakelinear.Server
	// ada is the board as a writer changes it. Her comments are made with say.
	ada    tracker.Tracker
	board  *watchedBoard // as the controller has it
	config Config
	flow   *Flow
	files  fakefleet.Repo // as the controller reads them; changes are not deployed
	origin string         // of the checkout that has those files
	dials  atomic.Int32

	mu      sync.Mutex
	scripts map[string]func(fakegateway.Turn) (string, error)
	asked   []fakegateway.Turn
	alerts  []string
	down    map[string]bool // by address
}

// newRig takes the manifest's keys under tasks, other than the board, such as "inbox: agent-pm".
func newRig(t testing.TB, tasks ...string) *rig {
	r := rigAt(t, borrow(t), tasks...)
	r.site.cloud.Host(studioHost).Gateway.Answer(r.answer)
	r.site.cloud.Host(spareHost).Gateway.Answer(r.answer)
	return r
}

func rigAt(t testing.TB, s *site, tasks ...string) *rig {
	require.NoError(t, s.forget())
	r := &rig{t: t, site: s, linear: fakelinear.Start(), scripts: map[string]func(fakegateway.Turn) (string, error){}, down: map[string]bool{}}
	t.Cleanup(r.linear.Close)
	r.files = s.files.Append("clawup.yaml", "tasks:\n  system: linear\n  team: ENG\n  "+strings.Join(tasks, "\n  ")+"\n")
	var err error
	r.ada, err = linear.New(linear.Config{URL: r.linear.URL, Team: "ENG", Token: r.linear.AddUser("ada")})
	require.NoError(t, err)
	r.board = &watchedBoard{Tracker: r.ada}
	r.config = Config{
		Open: r.openFleet, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Board: func(context.Context, string, *controller.Fleet) (tracker.Tracker, error) { return r.board, nil },
		Alert: func(_ context.Context, _ string, _ *controller.Fleet, text string) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.alerts = append(r.alerts, text)
			return nil
		},
	}
	r.restart()
	return r
}

// restart replaces the controller with a new one of r.config, which remembers nothing.
func (r *rig) restart() { r.flow = &Flow{Config: r.config} }

func (r *rig) openFleet(ctx context.Context, _ string) (*controller.Fleet, error) {
	config := r.site.config
	config.Patience.Reach = time.Millisecond
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		ip, _, _ := net.SplitHostPort(address)
		r.dials.Add(1)
		r.mu.Lock()
		down := r.down[ip]
		r.mu.Unlock()
		if down {
			return nil, fmt.Errorf("dial %s: connection refused", address)
		}
		return r.site.cloud.Dial(ctx, network, address)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.down) == 0 {
		config.Patience.Reach = 0
	}
	return config.Open(ctx, fleet.Tree{FS: r.files.FS()}, r.origin)
}

func (r *rig) setDown(host string, down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, server := range r.site.cloud.API.Servers() {
		if ip := server.PublicNet.IPv4.IP; server.Name == host && down {
			r.down[ip] = true
		} else if server.Name == host {
			delete(r.down, ip)
		}
	}
}

func (r *rig) answer(turn fakegateway.Turn) (string, error) {
	r.mu.Lock()
	r.asked = append(r.asked, turn)
	script := r.scripts[turn.Agent]
	r.mu.Unlock()
	if script == nil {
		return "{}", nil
	}
	return script(turn)
}

// script sets how an agent answers; with none, its result is {}. One that stalls must return when Turn.Done is closed.
func (r *rig) script(agent string, script func(fakegateway.Turn) (string, error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scripts[agent] = script
}

// replies has an agent give these results in turn, and the last one from then on.
func (r *rig) replies(agent string, results ...string) {
	var given atomic.Int32
	r.script(agent, func(fakegateway.Turn) (string, error) { return results[min(int(given.Add(1)), len(results))-1], nil })
}

func (r *rig) turns(agent string) (turns []fakegateway.Turn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, turn := range r.asked {
		if turn.Agent == agent {
			turns = append(turns, turn)
		}
	}
	return turns
}

// open has ada open a ticket for an agent, or for nobody, and returns its id.
func (r *rig) open(agent, title string) string {
	if agent == "" {
		return r.linear.Open("ENG", "ada", title)
	}
	return r.linear.Open("ENG", "ada", title, string(tracker.AgentLabel)+agent)
}

func (r *rig) say(ticket, text string) { r.linear.Comment(ticket, "ada", text) }

// byAda is a write that no other has the key of.
func byAda() tracker.Write { return tracker.Write{Key: time.Now().String()} }

func (r *rig) thread(ticket string) tracker.Thread {
	r.t.Helper()
	thread, err := r.ada.Read(r.t.Context(), ticket)
	require.NoError(r.t, err)
	return thread
}

func (r *rig) comments(ticket string) (texts []string) {
	for _, c := range r.thread(ticket).Comments {
		texts = append(texts, c.Text)
	}
	return texts
}

// ledger is an agent's, as the controller last had it.
func (r *rig) ledger(agent string) *queue.Ledger {
	s, _ := r.flow.desk(home.Repo).seats.Load(agent)
	return s.(*seat).kept.Load().ledger
}

// do runs one job, and returns those that follow.
func (r *rig) do(job flow.Job) []flow.Job {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	next, err := r.flow.Do(ctx, job)
	require.NoError(r.t, err, job.Kind())
	return next
}

// follow runs jobs and all that follow from them.
func (r *rig) follow(jobs ...flow.Job) {
	r.t.Helper()
	for done := 0; len(jobs) > 0; done++ {
		require.Less(r.t, done, 200, "the jobs do not end")
		jobs = append(jobs[1:], r.do(jobs[0])...)
	}
}

var poll = flow.Route{Origin: home}

func hint(ticket string) flow.Route { return flow.Route{Origin: home, Ticket: ticket} }

// watchedBoard counts reads, and lets a test step in after each write.
type watchedBoard struct {
	tracker.Tracker
	reads atomic.Int32
	wrote func(act queue.Act) error // may be nil
}

func (b *watchedBoard) after(act queue.Act, err error) error {
	if err == nil && b.wrote != nil {
		return b.wrote(act)
	}
	return err
}

func (b *watchedBoard) Read(ctx context.Context, ticket string) (tracker.Thread, error) {
	b.reads.Add(1)
	return b.Tracker.Read(ctx, ticket)
}

func (b *watchedBoard) Create(ctx context.Context, w tracker.Write, d tracker.Draft) (string, error) {
	id, err := b.Tracker.Create(ctx, w, d)
	return id, b.after(queue.Create, err)
}

func (b *watchedBoard) Describe(ctx context.Context, w tracker.Write, ticket, text string) error {
	return b.after(queue.Describe, b.Tracker.Describe(ctx, w, ticket, text))
}

func (b *watchedBoard) Comment(ctx context.Context, w tracker.Write, ticket, text string) error {
	return b.after(queue.Comment, b.Tracker.Comment(ctx, w, ticket, text))
}

func (b *watchedBoard) Assign(ctx context.Context, w tracker.Write, ticket string, to tracker.Assignee) error {
	return b.after(queue.Assign, b.Tracker.Assign(ctx, w, ticket, to))
}

func (b *watchedBoard) Move(ctx context.Context, w tracker.Write, ticket, state string) error {
	return b.after(queue.Move, b.Tracker.Move(ctx, w, ticket, state))
}

func (b *watchedBoard) Block(ctx context.Context, w tracker.Write, ticket, by string) error {
	return b.after(queue.Block, b.Tracker.Block(ctx, w, ticket, by))
}
