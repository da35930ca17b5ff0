package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/daemon"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/queue"
	"github.com/clawup/clawup/internal/reconcile"
)

// agentStatus is one agent as it is now.
type agentStatus struct {
	Agent         string         `json:"agent"`
	Host          string         `json:"host"`
	Health        string         `json:"health"` // healthy, paused, disabled, down, unknown or not deployed
	Queue         []queued       `json:"queue"`  // null if the fleet has no tickets, or the agent's ledger cannot be read
	Breaker       *queue.Breaker `json:"breaker,omitempty"`
	Pause         string         `json:"pause,omitempty"` // why it is paused
	NextHeartbeat time.Time      `json:"nextHeartbeat,omitzero"`
}

type queued struct {
	Ticket string      `json:"ticket"`
	Phase  queue.Phase `json:"phase"`
}

// agentsOf also returns why a queue could not be read.
func agentsOf(cmd *cobra.Command, site daemon.Site, status reconcile.Status) (agents []agentStatus, err error) {
	live := map[string]reconcile.HostStatus{}
	for _, h := range status.Hosts {
		for _, agent := range h.Agents {
			if h.Machine != nil && !live[agent].Healthy {
				live[agent] = h
			}
		}
	}
	var ledgers map[string]*queue.Ledger
	if site.Files.Tasks.System != "" && slices.ContainsFunc(status.Hosts, func(h reconcile.HostStatus) bool { return h.Commit != "" || h.WorkingTree }) {
		ledgers, err = site.Tickets(warnings(cmd, site)).Queues(cmd.Context(), "")
	}
	pauses, _ := site.Runs().Pauses(cmd.Context()) // a host that cannot be read shows as such
	redact := site.Redactor()
	agents = []agentStatus{}
	for _, h := range site.Files.Hosts {
		for _, a := range h.Agents {
			one := agentStatus{Agent: a.Name, Host: h.Name, Health: "down"}
			switch at, deployed := live[a.Name]; {
			case !deployed:
				one.Health = "not deployed"
			case !a.Enabled:
				one.Health = "disabled"
			case at.Healthy && pauses[a.Name] != nil:
				one.Health, one.Pause = "paused", pauses[a.Name].Error()
			case at.Healthy:
				one.Health, one.NextHeartbeat = "healthy", site.NextHeartbeat(a.Name, time.Now())
			case at.State == reconcile.StateUnreachable && at.Machine.Running:
				one.Health = "unknown"
			}
			if ledger := ledgers[a.Name]; ledger == nil && ledgers != nil && err == nil {
				one.Queue = []queued{} // it has had no ticket yet
			} else if ledger != nil {
				one.Queue = []queued{}
				for _, item := range ledger.Items() {
					if item.Phase != queue.Left {
						one.Queue = append(one.Queue, queued{item.Key, item.Phase})
					}
				}
				if b := ledger.Breaker; b != nil {
					one.Breaker = &queue.Breaker{Since: b.Since, Reason: redact(b.Reason)}
				}
			}
			agents = append(agents, one)
		}
	}
	slices.SortFunc(agents, func(a, b agentStatus) int { return strings.Compare(a.Agent, b.Agent) })
	return agents, masked(site, err)
}

var phaseWords = []struct {
	phase queue.Phase
	words string
}{
	{queue.Running, "running"}, {queue.Checking, "in checks"}, {queue.Queued, "waiting"},
	{queue.Awaiting, "in review"}, {queue.Blocked, "blocked"}, {queue.Handled, "handled"},
}

func describeQueue(items []queued) string {
	if items == nil {
		return "-"
	}
	counts := map[queue.Phase]int{}
	for _, item := range items {
		counts[item.Phase]++
	}
	var parts []string
	for _, p := range phaseWords {
		if counts[p.phase] > 0 {
			parts = append(parts, fmt.Sprint(counts[p.phase], " ", p.words))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "empty")
}

func writeAgents(w io.Writer, agents []agentStatus) error {
	table := newTable(w)
	fmt.Fprintln(table, "AGENT\tHEALTH\tQUEUE\tBREAKER\tNEXT HEARTBEAT")
	remarks := ""
	for _, a := range agents {
		breaker, next := "-", "-"
		if a.Breaker != nil {
			breaker = "open"
			remarks += markdown.Line(fmt.Sprintf("%s takes no ticket until `clawup resume %[1]s`: %s", a.Agent, a.Breaker.Reason)) + "\n"
		} else if a.Queue != nil {
			breaker = "closed"
		}
		if a.Pause != "" {
			remarks += a.Pause + ".\n"
		}
		if !a.NextHeartbeat.IsZero() {
			next = a.NextHeartbeat.Local().Format("Jan 2 15:04")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", a.Agent, a.Health, describeQueue(a.Queue), breaker, next)
	}
	fmt.Fprint(table, remarks)
	return table.Flush()
}

func writePoller(w io.Writer, state daemon.State) {
	if state.Running && state.Process != 0 {
		fmt.Fprintf(w, "The poller has been running since %s. Its log is %s\n", state.Since.Local().Format(time.DateTime), state.Log)
	} else {
		fmt.Fprintln(w, "No poller runs on this computer; `clawup start` starts one.")
	}
	for _, p := range []struct{ problem, meaning string }{
		{state.Edit, "The last edit is not live, and the fleet before it still runs. Mend the files, or run `clawup start` to apply them yourself:"},
		{state.Tickets, "The last look at the tickets failed:"},
		{state.Gateway, "A gateway could not be started again:"},
		{state.Relay, "What the heartbeats have found could not be passed on:"},
	} {
		if p.problem != "" {
			fmt.Fprintf(w, "%s\n  %s\n", p.meaning, strings.ReplaceAll(markdown.Printable(strings.TrimSpace(p.problem)), "\n", "\n  "))
		}
	}
	for _, alert := range state.Alerts {
		fmt.Fprintf(w, "Alert of %s: %s\n", alert.At.Local().Format(time.DateTime), markdown.Line(alert.Text))
	}
}
