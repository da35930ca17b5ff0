package reconcile_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/release"
)

var firstSeed = flag.Uint64("history-seed", 1, "the seed of the first random history")

type faultKind string

const (
	refused   faultKind = "an error"
	replyLost faultKind = "a lost reply"
	killed    faultKind = "a kill" // the call is made, and none after it
)

var (
	faultKinds  = []faultKind{refused, replyLost, killed}
	errInjected = errors.New("injected")
)

// fault spoils the n-th call that an apply makes to a provider or a host.
type fault struct {
	kind  faultKind
	n     int64
	calls atomic.Int64
	dead  atomic.Bool
	kill  func()

	mu    sync.Mutex
	conns []net.Conn
}

func (f *fault) struck() bool { return f.calls.Load() >= f.n }

func spoil[T any](f *fault, call func() (T, error)) (none T, err error) {
	strike := f.calls.Add(1) == f.n
	if f.dead.Load() || strike && f.kind == refused {
		return none, errInjected
	}
	result, err := call()
	if !strike {
		return result, err
	}
	if f.kind == killed {
		f.dead.Store(true)
		f.kill()
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, conn := range f.conns {
			conn.Close()
		}
	}
	return none, errInjected
}

type faultyCloud struct {
	cloud.Provider
	*fault
}

func (c faultyCloud) Observe(ctx context.Context, fleet string) (cloud.Inventory, error) {
	return spoil(c.fault, func() (cloud.Inventory, error) { return c.Provider.Observe(ctx, fleet) })
}

func (c faultyCloud) CreateVolume(ctx context.Context, spec cloud.VolumeSpec) (cloud.Volume, error) {
	return spoil(c.fault, func() (cloud.Volume, error) { return c.Provider.CreateVolume(ctx, spec) })
}

func (c faultyCloud) UpdateVolume(ctx context.Context, v cloud.Volume) (cloud.Volume, error) {
	return spoil(c.fault, func() (cloud.Volume, error) { return c.Provider.UpdateVolume(ctx, v) })
}

func (c faultyCloud) CreateMachine(ctx context.Context, spec cloud.MachineSpec) (cloud.Machine, error) {
	return spoil(c.fault, func() (cloud.Machine, error) { return c.Provider.CreateMachine(ctx, spec) })
}

func (c faultyCloud) Resize(ctx context.Context, m cloud.Machine, machineType string) (cloud.Machine, error) {
	return spoil(c.fault, func() (cloud.Machine, error) { return c.Provider.Resize(ctx, m, machineType) })
}

func (c faultyCloud) ForgetBootKey(ctx context.Context, m cloud.Machine) error {
	_, err := spoil(c.fault, func() (any, error) { return nil, c.Provider.ForgetBootKey(ctx, m) })
	return err
}

func (c faultyCloud) DeleteMachine(ctx context.Context, m cloud.Machine) error {
	_, err := spoil(c.fault, func() (any, error) { return nil, c.Provider.DeleteMachine(ctx, m) })
	return err
}

type faultyConn struct {
	net.Conn
	*fault
}

// Write takes each packet that is large enough to be a script or a request as a call.
func (c faultyConn) Write(packet []byte) (int, error) {
	if len(packet) < 200 {
		return c.Conn.Write(packet)
	}
	n, err := spoil(c.fault, func() (int, error) { return c.Conn.Write(packet) })
	if err != nil {
		c.Close()
	}
	return n, err
}

// applyWith applies under a fault, and reports whether the apply got as far as that.
func (f *fleet) applyWith(kind faultKind, n int, want []*release.Release) bool {
	ctx, kill := context.WithCancel(f.t.Context())
	defer kill()
	fault := &fault{kind: kind, n: int64(n), kill: kill}
	faulty := *f.Reconciler
	faulty.Clouds = map[string]cloud.Provider{"hetzner": faultyCloud{f.Clouds["hetzner"], fault}}
	faulty.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if fault.dead.Load() {
			return nil, errInjected
		}
		conn, err := f.Dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		fault.mu.Lock()
		defer fault.mu.Unlock()
		fault.conns = append(fault.conns, conn)
		return faultyConn{conn, fault}, nil
	}
	_, _ = faulty.Apply(ctx, setOf(want...), reconcile.Run{Confirmed: true})
	return fault.struck()
}

// diary is all that each agent has written, wherever it ran.
type diary struct {
	*fleet
	pages map[string][]string
	// places are all that a release was ever wanted on.
	places map[string]*release.Release
}

func newDiary(t *testing.T) *diary {
	return &diary{newFleet(t), map[string][]string{}, map[string]*release.Release{}}
}

// write has every agent that runs write a page, and fails if one runs twice.
func (d *diary) write(want []*release.Release) {
	d.t.Helper()
	for _, r := range want {
		d.places[r.Host+r.Machine.Region] = r
	}
	runsOn := map[string]string{}
	for place, r := range d.places {
		// The host has settled what the apply left once its lock is free. One that never booted has none.
		if lock := flock.New(d.hostOf(r).Path("/run/clawup.lock")); lock.Lock() == nil {
			require.NoError(d.t, lock.Unlock())
		}
		for _, name := range d.running(r) {
			soul := lineage(name)
			require.Empty(d.t, runsOn[soul], "%s runs on %s too", name, place)
			runsOn[soul] = place
			page := fmt.Sprintf("memory/%d.md", len(d.pages[soul]))
			require.NoError(d.t, d.hostOf(r).WriteFile(name, page, soul))
			d.pages[soul] = append(d.pages[soul], page)
		}
	}
}

// running names the agents that the gateway in the release's place serves now.
func (f *fleet) running(r *release.Release) []string {
	h := f.hostOf(r)
	if !h.Gateway.Running() {
		return nil
	}
	var config struct {
		Agents struct{ Entries map[string]struct{} }
	}
	require.NoError(f.t, json.Unmarshal([]byte(contentOf(f.t, h.Path("/etc/clawup/live/openclaw.json"))), &config))
	return slices.Sorted(maps.Keys(config.Agents.Entries))
}

// lineage is the part of a name that renames keep.
func lineage(name string) string { return name[:1] }

// converge applies with no fault, and checks the fleet and every page.
func (d *diary) converge(want []*release.Release) {
	d.t.Helper()
	report, err := d.Apply(d.t.Context(), setOf(want...), reconcile.Run{Confirmed: true})
	require.NoError(d.t, err)
	for _, h := range report.Hosts {
		require.Nil(d.t, h.Failure, "%s: %+v", h.Host, h.Failure)
	}
	var servers []string
	for _, r := range want {
		servers = append(servers, "test-"+r.Host+"-"+r.Machine.Region)
		var names []string
		for _, a := range r.Agents {
			names = append(names, a.Name)
			for _, page := range d.pages[lineage(a.Name)] {
				require.Equal(d.t, lineage(a.Name), d.recall(r, a.Name, page))
			}
			require.Equal(d.t, a.Files[0].Data, d.recall(r, a.Name, "SOUL.md"))
		}
		require.Equal(d.t, names, d.running(r))
	}
	require.ElementsMatch(d.t, servers, d.servers())
	d.write(want)
}

// faultAtEachCall goes back and forth between two fleets, with the fault one stride later each time.
func faultAtEachCall(t *testing.T, kind faultKind, first, stride int) {
	d := newDiary(t)
	fleets := [][]*release.Release{{lone("a", files{"SOUL.md": "here"})}, {in("hel1", lone("a", files{"SOUL.md": "there"}))}}
	d.converge(fleets[0])
	for round, n := 1, first; ; round, n = round+1, n+stride {
		want := fleets[round%2]
		struck := d.applyWith(kind, n, want)
		d.write(want)
		d.converge(want)
		if !struck {
			assert.Greater(t, n, 40, "a move makes more calls than this")
			assert.Len(t, d.cloud.API.Volumes(), 2)
			return
		}
	}
}

// manifest is a fleet that changes at random.
type manifest struct {
	random  *rand.Rand
	agents  map[string]*entry // by soul
	regions map[string]string // by host
	types   map[string]string
}

type entry struct {
	name, renamedFrom, host, soul string
	retired                       bool
}

func newManifest(seed uint64) *manifest {
	return &manifest{
		random:  rand.New(rand.NewPCG(seed, 0)),
		agents:  map[string]*entry{"a": {name: "a", host: "x"}, "b": {name: "b", host: "x"}, "c": {name: "c", host: "y", retired: true}},
		regions: map[string]string{"x": "fsn1", "y": "fsn1", "z": "hel1"},
		types:   map[string]string{"x": "cx23", "y": "cx23", "z": "cx23"},
	}
}

func (m *manifest) pick(choices ...string) string { return choices[m.random.IntN(len(choices))] }

func (m *manifest) change(step int) {
	for range 1 + m.random.IntN(2) {
		e := m.agents[m.pick("a", "b", "c")]
		switch m.pick("edit", "host", "host", "region", "type", "rename", "retire") {
		case "edit":
			e.soul = fmt.Sprint(step)
		case "host":
			e.host = m.pick("x", "y", "z")
		case "region":
			m.regions[e.host] = m.pick("fsn1", "hel1")
		case "type":
			m.types[e.host] = m.pick("cx23", "cx33", "cax11")
		case "rename":
			if name := fmt.Sprint(lineage(e.name), step); !e.retired && e.renamedFrom == "" {
				e.name, e.renamedFrom = name, e.name
			}
		case "retire":
			e.retired = !e.retired && e != m.agents["a"] && e.renamedFrom == ""
		}
	}
}

func (m *manifest) releases() (all []*release.Release) {
	hosts := map[string][]release.Agent{}
	for _, soul := range slices.Sorted(maps.Keys(m.agents)) {
		if e := m.agents[soul]; !e.retired {
			hosts[e.host] = append(hosts[e.host], renamed(e.renamedFrom, agent(e.name, files{"SOUL.md": "soul " + e.soul})))
		}
	}
	for _, host := range slices.Sorted(maps.Keys(hosts)) {
		r := in(m.regions[host], squad(host, hosts[host]...))
		if r.Machine.Type = m.types[host]; strings.HasPrefix(r.Machine.Type, "cax") {
			r.Machine.Arch = "arm64"
		}
		all = append(all, r)
	}
	return all
}

// randomHistory spoils most applies, and lets the manifest move on before some of them are made good.
func randomHistory(t *testing.T, seed uint64, steps int) {
	d, m := newDiary(t), newManifest(seed)
	d.converge(m.releases())
	for step := range steps {
		m.change(step)
		want := m.releases()
		kind, n := faultKinds[m.random.IntN(len(faultKinds))], 1+m.random.IntN(70)
		t.Logf("step %d: %s at call %d of %s", step, kind, n, describe(want))
		d.applyWith(kind, n, want)
		d.write(want)
		if m.random.IntN(3) > 0 || step == steps-1 {
			d.converge(want)
			for _, e := range m.agents {
				e.renamedFrom = ""
			}
		}
	}
}

func describe(releases []*release.Release) (text string) {
	for _, r := range releases {
		text += fmt.Sprintf(" %s/%s/%s:", r.Host, r.Machine.Region, r.Machine.Type)
		for _, a := range r.Agents {
			text += strings.TrimSuffix(" "+a.Name+"<"+a.RenamedFrom, "<")
		}
	}
	return text
}

func TestRandomHistoryLosesNothing(t *testing.T) { randomHistory(t, *firstSeed, 5) }

func TestTwoControllersAtOnceLeaveOneFleet(t *testing.T) {
	d := newDiary(t)
	a, b := agent("a", files{"SOUL.md": "a"}), agent("b", files{"SOUL.md": "b"})
	theirs := setOf(lone("a", files{"SOUL.md": "theirs"}))
	theirs.FleetID, theirs.Stack = "07he2", "theirs"
	_, err := d.Apply(t.Context(), theirs, reconcile.Run{})
	require.NoError(t, err)
	neighbour := d.cloud.API.Servers()[0]

	for _, want := range [][]*release.Release{
		{squad("x", a), squad("y", b)},
		{squad("x", b), in("hel1", squad("y", a))},
	} {
		var controllers sync.WaitGroup
		for range 2 {
			other := *d.Reconciler
			other.Clouds = map[string]cloud.Provider{"hetzner": d.cloud.Provider()}
			controllers.Go(func() {
				report, err := other.Apply(t.Context(), setOf(want...), reconcile.Run{})
				assert.NoError(t, err)
				for _, h := range report.Hosts {
					assert.Nil(t, h.Failure, "%s: %+v", h.Host, h.Failure)
				}
			})
		}
		controllers.Wait()

		assert.Equal(t, []string{"test-x-fsn1", "test-y-" + want[1].Machine.Region, "theirs-a-fsn1"}, d.servers())
		for _, r := range want {
			for _, page := range d.pages[r.Agents[0].Name] {
				assert.Equal(t, r.Agents[0].Name, d.recall(r, r.Agents[0].Name, page))
			}
			assert.Equal(t, []string{r.Agents[0].Name}, d.running(r))
		}
		d.write(want)
	}
	assert.Equal(t, neighbour, d.cloud.API.Servers()[0])
	assert.Len(t, d.cloud.Host("theirs-a-fsn1").Launches(), 1)
}
