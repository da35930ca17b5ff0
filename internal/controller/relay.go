package controller

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawup/clawup/internal/markdown"
)

const (
	beatsRead    = 100 // of each agent: more than an hour's, at one a minute
	beatsTold    = 5   // the newest different findings of each agent
	agentsTold   = 10  // in one call, which keeps a talkative fleet under GitHub's limit on comments
	findingsRoom = 3200
)

// Relay tells what the agents' heartbeats have found since the time that it is given for each, in one message for each agent.
// It returns how far each is now heard, also with an error. One that is left out has nothing new, or is to be asked again.
func (f *Fleet) Relay(ctx context.Context, since map[string]time.Time, tell func(text string) error) (heard map[string]time.Time, err error) {
	if len(since) == 0 {
		return nil, nil
	}
	directory, err := f.reconciler.Directory(ctx, f.releases)
	if err != nil {
		return nil, err
	}
	agents := slices.SortedFunc(maps.Keys(since), func(a, b string) int { return cmp.Or(since[a].Compare(since[b]), strings.Compare(a, b)) })
	beats, failures := make([][]Activity, len(agents)), make([]error, len(agents))
	squads := map[string][]int{}
	for i, agent := range agents {
		host := directory.HostOf(agent)
		squads[host] = append(squads[host], i)
	}
	var reading errgroup.Group
	reading.SetLimit(32)
	for _, squad := range squads { // one login each, since sshd refuses many at once
		reading.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, time.Minute+time.Duration(len(squad))*time.Second)
			defer cancel()
			v, err := f.visit(ctx, directory, agents[squad[0]])
			if err != nil {
				failures[squad[0]] = err
				return nil
			}
			defer v.Close()
			v.brief = true
			for _, i := range squad {
				v.agent = agents[i]
				beats[i], failures[i] = v.Heartbeats(ctx, beatsRead)
			}
			return nil
		})
	}
	_ = reading.Wait() // failures has the errors

	heard, told := map[string]time.Time{}, 0
	for i, agent := range agents {
		news := slices.DeleteFunc(beats[i], func(beat Activity) bool { return !beat.Began.After(since[agent]) })
		if text := findings(agent, news); text != "" {
			if told++; told > agentsTold {
				continue
			} else if failures[i] = tell(text); failures[i] != nil {
				continue
			}
		}
		if len(news) > 0 {
			heard[agent] = news[len(news)-1].Began
		}
	}
	return heard, errors.Join(failures...)
}

// findings is empty if the beats, which are oldest first, have none.
func findings(agent string, beats []Activity) string {
	var found []string
	for _, beat := range beats {
		if beat.Finding() && !slices.Contains(found, beat.Detail) {
			found = append(found, beat.Detail)
		}
	}
	shown := found[max(0, len(found)-beatsTold):]
	for i, text := range shown {
		shown[i] = agent + ", at a heartbeat: " + markdown.Cut(text, findingsRoom/len(shown))
	}
	if len(shown) < len(found) {
		shown = append(shown, "`clawup logs "+agent+"` has its earlier findings.")
	}
	return strings.Join(shown, "\n\n")
}
