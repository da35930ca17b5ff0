package dashboard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/reconcile"
	"github.com/clawup/clawup/internal/words"
)

// Running reports whether the apply goes on.
func (d deployment) Running() bool { return d.State == deploying }

// Tone names the colour of its badge.
func (d deployment) Tone() string {
	return cmp.Or(map[string]string{deploying: "busy", deployed: "good", failed: "bad", waiting: "warn", interrupted: "warn"}[d.State], "quiet")
}

// Took is how long it has run.
func (d deployment) Took() time.Duration { return cmp.Or(d.Ended, time.Now()).Sub(d.Began) }

// Summary counts the hosts by their outcome.
func (d deployment) Summary() string {
	var parts []string
	for _, outcome := range reconcile.Outcomes {
		if n := d.Counts[outcome]; n > 0 && parts == nil {
			parts = append(parts, words.Count(n, "host")+" "+d.Word(outcome))
		} else if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", d.Word(outcome)))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "No host was touched")
}

// Word says an outcome.
func (d deployment) Word(outcome reconcile.Outcome) string {
	switch {
	case outcome != reconcile.Working:
		return string(outcome)
	case d.Running():
		return "under way"
	}
	return "unfinished"
}

// ToneOf names the colour of an outcome.
func (d deployment) ToneOf(outcome reconcile.Outcome) string {
	switch outcome {
	case reconcile.Failed, reconcile.RolledBack:
		return "bad"
	case reconcile.HeldBack:
		return "warn"
	case reconcile.Working:
		return d.Tone()
	case reconcile.Retired, reconcile.Unchanged:
		return "quiet"
	}
	return "good"
}

// Meter shows the hosts that the apply acts on, with those that are done first.
func (d deployment) Meter() []span {
	var spans []span
	for _, outcome := range []reconcile.Outcome{
		reconcile.Created, reconcile.Updated, reconcile.Retired, reconcile.Failed, reconcile.RolledBack, reconcile.HeldBack, reconcile.Working,
	} {
		spans = append(spans, span{Tone: d.ToneOf(outcome), count: d.Counts[outcome]})
	}
	return meter(spans...)
}

func (d *Dashboard) deploymentsPage(v *visit) error {
	list, err := d.deployments(v.Context(), v.fleet, deployShelf(v.fleet).Most)
	if err != nil {
		return err
	}
	return d.show(v, "deployments", frame{Title: "Deployments", Tab: "deployments", Every: 2, Page: list})
}

func (d *Dashboard) deploymentPage(v *visit) error {
	record, err := d.Records.Get(v.Context(), deployShelf(v.fleet), v.PathValue("id"))
	if err != nil {
		return err
	}
	var page struct {
		Deployment deployment
		Hosts      []hostRow
		Pager      pager
	}
	if page.Deployment, err = decodeDeployment(record); err != nil {
		return err
	} else if err := json.Unmarshal([]byte(record.Body), &page.Hosts); err != nil {
		return err
	}
	page.Hosts, page.Pager = paged(v, page.Hosts)
	return d.show(v, "deployment", frame{Title: "Deployment", Tab: "deployments", Every: rank(page.Deployment.Running()), Page: page})
}
