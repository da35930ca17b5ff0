//go:build e2e || long

package reconcile_test

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakehost "github.com/clawup/clawup/internal/fake/host"
	"github.com/clawup/clawup/internal/reconcile"
)

// fragile is a connection that breaks in place of a packet, if breaks says so.
type fragile struct {
	net.Conn
	breaks func() bool
}

func (c fragile) Write(packet []byte) (int, error) {
	if c.breaks() {
		c.Close()
	}
	return c.Conn.Write(packet)
}

// breakMidSwitch breaks so many connections to these hosts while a switch is pending there.
func (f *fleet) breakMidSwitch(times int64, hosts ...string) (left *atomic.Int64) {
	left = new(atomic.Int64)
	left.Store(times)
	names := map[string]string{}
	for _, name := range hosts {
		for _, server := range f.cloud.API.Servers() {
			if server.Name == "test-"+name+"-fsn1" {
				names[server.PublicNet.IPv4.IP+":22"] = name
			}
		}
	}
	f.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := f.cloud.Dial(ctx, network, address)
		if err != nil || names[address] == "" {
			return conn, err
		}
		var began atomic.Bool // the switch of the connection before may still be pending
		return fragile{conn, func() bool {
			if f.settled(names[address]) {
				began.Store(true)
				return false
			}
			return began.Swap(false) && left.Add(-1) >= 0
		}}, nil
	}
	return left
}

func TestBrokenConnectionCostsOnlyAnotherRound(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", files{"SOUL.md": "old"}), lone("pm", files{"SOUL.md": "old"}))
	left := f.breakMidSwitch(2, "eng", "pm")

	for _, h := range f.apply(lone("eng", files{"SOUL.md": "new"}), lone("pm", files{"SOUL.md": "new"})) {
		assert.Equal(t, reconcile.Updated, h.Outcome, h.Host)
	}
	assert.Negative(t, left.Load())
	assert.Equal(t, "new", f.read("SOUL.md"))
}

func TestBrokenConnectionBesideABadReleaseBringsNoSecondTry(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", files{"SOUL.md": "old"}), lone("pm", nil))
	f.host("pm").SetFaults(fakehost.Faults{FailStart: func(l fakehost.Launch) bool { return l.Env["BAD"] != "" }})
	f.breakMidSwitch(1, "eng")

	hosts := f.try(lone("eng", files{"SOUL.md": "new"}), withEnv(lone("pm", nil), "BAD", "1"))
	require.NotNil(t, hosts[0].Failure)
	assert.Equal(t, reconcile.RolledBack, hosts[1].Outcome)
	assert.Len(t, f.host("pm").Launches(), 3, "the first, the bad one and the rollback")
}

func TestReleaseThatCutsItsFirstHostOffGoesToNoOther(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", files{"SOUL.md": "old"}), lone("pm", files{"SOUL.md": "old"}))
	left := f.breakMidSwitch(100, "eng", "pm")
	var hung sync.Map // by address
	dial := f.Dial
	f.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if _, found := hung.Load(address); found {
			return nil, errors.New("no answer")
		}
		conn, err := dial(ctx, network, address)
		if c, ok := conn.(fragile); ok {
			conn = fragile{c.Conn, func() bool {
				breaks := c.breaks()
				if breaks {
					hung.Store(address, true)
				}
				return breaks
			}}
		}
		return conn, err
	}

	hosts := f.try(lone("eng", files{"SOUL.md": "new"}), lone("pm", files{"SOUL.md": "new"}))
	assert.ElementsMatch(t, []reconcile.Outcome{reconcile.Failed, reconcile.HeldBack}, []reconcile.Outcome{hosts[0].Outcome, hosts[1].Outcome})
	assert.EqualValues(t, 99, left.Load(), "only one host has had it")
}

func TestCopyOfMemoryThatIsCutOffIsMadeAgain(t *testing.T) {
	f := newFleet(t)
	f.apply(lone("eng", nil))
	memory := make([]byte, 4<<20)
	_, _ = rand.Read(memory)
	f.write("eng", "eng", "MEMORY.md", string(memory))
	var cut atomic.Bool
	f.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := f.cloud.Dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		var packets atomic.Int64 // only the copy takes so many
		return fragile{conn, func() bool { return packets.Add(1) > 120 && !cut.Swap(true) }}, nil
	}
	moved := in("hel1", lone("eng", nil))
	f.apply(moved)
	assert.True(t, cut.Load())
	assert.True(t, string(memory) == f.recall(moved, "eng", "MEMORY.md"))
}
