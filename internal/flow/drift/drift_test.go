package drift

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/controller"
	"github.com/clawup/clawup/internal/fake/chat"
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/secret"
)

func newState() *state { return &state{Troubles: map[string]string{}, Hosts: map[string]*hostState{}} }

func hostWith(name string, fault reconcile.Fault) reconcile.HostStatus {
	return reconcile.HostStatus{Host: name, Agents: []string{name}, Machine: &reconcile.MachineStatus{}, Fault: fault, Healthy: fault == ""}
}

func (s *state) see(hosts ...reconcile.HostStatus) {
	s.swept(reconcile.Status{Hosts: hosts}, reconcile.Report{}, true)
}

func TestRepairThatKeepsFailingBacksOffAndIsToldOnce(t *testing.T) {
	s, files := newState(), &fleet.Fleet{Hosts: []*fleet.Host{{Name: "eng"}}}
	var tried []int
	for sweep := 1; sweep <= 200; sweep++ {
		var report reconcile.Report
		if len(s.awake(files)) > 0 {
			tried = append(tried, sweep)
			report.Hosts = []reconcile.HostReport{{Host: "eng", Outcome: reconcile.Failed, Failure: &reconcile.Failure{What: fmt.Sprint("try ", sweep)}}}
		}
		s.swept(reconcile.Status{Hosts: []reconcile.HostStatus{hostWith("eng", reconcile.GatewayDown)}}, report, true)
	}
	assert.Equal(t, []int{1, 2, 4, 8, 16, 32, 64, 128, 192}, tried)
	assert.Len(t, s.Outbox, 1)
	s.see(hostWith("eng", ""))
	s.see(hostWith("eng", ""))
	assert.Equal(t, []string{"✅ eng: was down, and is running again."}, s.Outbox[1:])
	assert.Empty(t, s.Hosts)
}

func TestBlipIsNoAlertAndAnOutageOfManyHostsIsOneLine(t *testing.T) {
	s := newState()
	s.see(hostWith("eng", reconcile.OutOfReach))
	s.see(hostWith("eng", ""))
	var all []reconcile.HostStatus
	for i := range 1000 {
		all = append(all, hostWith(fmt.Sprint("h", i), reconcile.OutOfReach))
	}
	s.see(all...)
	assert.Empty(t, s.Outbox)
	s.see(all...)
	s.see(all...)
	require.Len(t, s.Outbox, 1)
	assert.Contains(t, s.Outbox[0], "990 more")
}

func TestRepairThatWasCutShortIsToldByTheNextSweep(t *testing.T) {
	s := newState()
	s.host("eng").Mending = true
	s.see(hostWith("eng", ""))
	assert.Len(t, s.Outbox, 1)
}

func TestEditIsToldAgainOnlyAfterItWasSeenGone(t *testing.T) {
	s, edited := newState(), hostWith("eng", "")
	edited.Edited = []reconcile.EditedFile{{Agent: "eng", Path: "SOUL.md"}}
	s.see(edited)
	s.see(hostWith("eng", reconcile.OutOfReach))
	s.see(edited)
	assert.Len(t, s.Outbox, 1)
	s.see(hostWith("eng", ""))
	s.see(edited)
	assert.Len(t, s.Outbox, 2)
}

func TestHostOfWhichNothingIsLeftIsToldUnlessItsMemoryIsElsewhere(t *testing.T) {
	s, elsewhere := newState(), hostWith("studio", "")
	elsewhere.Volume = &reconcile.VolumeStatus{Agents: []string{"pm"}}
	for range sightings {
		s.see(elsewhere, reconcile.HostStatus{Host: "eng", Agents: []string{"eng"}, State: reconcile.StateMissing},
			reconcile.HostStatus{Host: "pm", Agents: []string{"pm"}, State: reconcile.StateMissing})
	}
	require.Len(t, s.Outbox, 1)
	assert.Contains(t, s.Outbox[0], "❌ eng: its machine and its volume are both gone")
}

func TestAlertsThatPiledUpAllArriveWholeWithoutSecrets(t *testing.T) {
	slack := chat.Start()
	defer slack.Close()
	var stored string
	f := &Flow{Config: Config{
		Update: func(_ context.Context, _ string, change func(string) (string, error)) (err error) {
			stored, err = change(stored)
			return err
		},
		Client:   func(context.Context, string) (*github.Client, error) { return nil, errors.New("GitHub is down") },
		Getenv:   func(name string) string { return slack.Env()[name] },
		Redactor: secret.NewRedactor("hunter2"), Log: slog.New(slog.DiscardHandler),
	}}
	for i := range maxOutbox {
		require.NoError(t, f.Applied(t.Context(), "a/b", controller.Applied{
			Commit: fmt.Sprint(i), Err: errors.New("hunter2 " + strings.Repeat("long ", i*3)), Notify: &fleet.Notify{Telegram: chat.TelegramChat},
		}))
	}
	for range 3 {
		require.Error(t, f.Sweep(t.Context(), "a/b"))
	}
	assert.NotContains(t, stored, "hunter2")
	slack.Limit(1, 3600)
	require.Error(t, f.Alert(t.Context(), "a/b"))
	require.NoError(t, f.Alert(t.Context(), "a/b"))
	require.NoError(t, f.Alert(t.Context(), "a/b"))

	heard := strings.Join(slack.Messages(chat.TelegramChat), "\n")
	assert.Equal(t, 1, strings.Count(heard, "1 earlier alert could not be sent"))
	assert.Equal(t, 1, strings.Count(heard, "cannot be checked, so nothing is repaired: GitHub is down"))
	for i := 1; i < maxOutbox; i++ {
		assert.Equal(t, 1, strings.Count(heard, fmt.Sprintf("Commit %d:", i)))
	}
}

func TestPartialBackupsNeverPushOutAWholeOne(t *testing.T) {
	name := func(day int, kind string) string { return fmt.Sprintf("202701%02dT030000Z%s", day, kind) }
	names := []string{name(1, whole), name(2, whole), name(3, partial), name(4, whole), name(5, partial), name(6, partial), name(7, partial), "mine.age"}
	assert.ElementsMatch(t, []string{name(1, whole), name(3, partial), name(5, partial)}, surplus(names, 2))
}
