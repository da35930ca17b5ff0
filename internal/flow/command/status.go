package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/words"
)

var status = command{
	name:    "status",
	summary: "Shows each host as it is now, and each agent's queue.",
	doing:   "Reading the hosts.",
	live:    true,
	run: withFleet(func(ctx context.Context, c *call, f atTip) (reply, error) {
		var queues string
		var reading sync.WaitGroup
		if f.Files.Tasks.System != "" {
			reading.Go(func() { queues = c.queues(ctx) })
		}
		found, err := f.Status(ctx)
		reading.Wait()
		return reply{text: statusText(found.Hosts, queues, f.commit, c.pull.Repo.Private)}, err
	}),
}

var states = map[reconcile.State]string{
	reconcile.StateCurrent:  "✅ Runs what the repo says",
	reconcile.StateOutdated: "⚠️ Differs from the repo",
	reconcile.StateMissing:  "⚠️ Has no machine yet",
	reconcile.StateUnwanted: "⚠️ Runs, but is not in the repo",
	reconcile.StateRetired:  "💤 Retired, memory kept",
	reconcile.StateMoved:    "💤 Its agents have moved",
}

func ailing(h reconcile.HostStatus) bool {
	return h.Fault != "" || h.Problem != "" || strings.HasPrefix(states[h.State], "⚠️")
}

func statusText(hosts []reconcile.HostStatus, queues, commit string, private bool) string {
	if len(hosts) == 0 {
		return "The fleet has no host."
	}
	// What needs a look comes first, so that it is not what gets cut.
	troubled := slices.DeleteFunc(slices.Clone(hosts), func(h reconcile.HostStatus) bool { return !ailing(h) })
	hosts = slices.Concat(troubled, slices.DeleteFunc(slices.Clone(hosts), ailing))
	var text strings.Builder
	if len(troubled) == 0 {
		fmt.Fprintf(&text, "### ✅ All is well on %s\n\n", words.Count(len(hosts), "host"))
	} else {
		fmt.Fprintf(&text, "### ⚠️ Trouble on %d of %s\n\n", len(troubled), words.Count(len(hosts), "host"))
	}
	text.WriteString("| Host | Agents | State | Last changed by | Notes |\n| --- | --- | --- | --- | --- |\n")
	for i, h := range hosts {
		row := statusRow(h, private)
		if text.Len()+len(row) > flow.AnswerRoom-300-len(queues) {
			fmt.Fprintf(&text, "\n…and %s that did not fit. `clawup status` lists all.\n", words.Count(len(hosts)-i, "more host"))
			break
		}
		text.WriteString(row)
	}
	return text.String() + queues + "\n<sub>Compared with commit " + commit + "</sub>"
}

func statusRow(h reconcile.HostStatus, private bool) string {
	state, origin := cmp.Or(states[h.State], "❌ Unknown"), markdown.Code(fmt.Sprintf("%.7s", h.Commit))
	if h.Fault != "" {
		state = "❌ Down: " + string(h.Fault)
	} else if h.Problem != "" && h.State == reconcile.StateCurrent {
		state = "⚠️ Could not be fully read"
	}
	if h.WorkingTree {
		origin = "a working tree"
	}
	var notes []string
	if private && h.Machine != nil && h.Machine.Address != "" {
		notes = append(notes, markdown.Code(h.Machine.Address))
	}
	if private && h.Problem != "" {
		notes = append(notes, markdown.Text(markdown.Cut(h.Problem, 300)))
	}
	var edited []string
	for _, e := range h.Edited {
		edited = append(edited, e.Agent+"/"+e.Path)
	}
	if len(edited) > 0 { // only git's files are listed, so no agent chose these names
		notes = append(notes, "edited: "+names(edited))
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |\n", markdown.Code(h.Host), names(h.Agents), state, origin, strings.Join(notes, "; "))
}
