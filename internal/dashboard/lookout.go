package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/clawup/clawup/internal/store"
)

const (
	// A look costs Hetzner up to six requests for each 50 hosts, so this pace takes a fifth of what it grants.
	pace, hostsPerPace = 30 * time.Second, 50

	lookTimeout = 5 * time.Minute
	heldFor     = 2 * time.Minute // a sight stays in memory after its last use
	sightID     = "last"
)

func sightShelf(fleet string) store.Shelf {
	return store.Shelf{Name: shelfName("sight", fleet), Life: 7 * day, Most: 1, Room: 256 << 20}
}

// lookout is what this replica holds of a fleet.
type lookout struct {
	sight   *sight // nil once nobody has asked for a while
	release *time.Timer
	looking bool
}

func (s *sight) stamp() string { return fmt.Sprint(s.Tried.UnixNano()) }

// see returns the last sight at once, which is empty if there is none. If that is due, and no younger than least, it starts a look.
func (d *Dashboard) see(ctx context.Context, fleet string, least time.Duration) (*sight, error) {
	last, err := d.recall(ctx, fleet)
	if err != nil {
		return nil, err
	}
	deployed, err := d.deployments(ctx, fleet, 1)
	if err != nil {
		return nil, err
	}
	every := max(least, pace*time.Duration(1+max(last.Hosts-1, 0)/hostsPerPace))
	seen := *last
	seen.Looking = time.Since(last.Tried) > every || least == 0 && len(deployed) > 0 && deployed[0].Ended.After(last.Tried)

	d.mu.Lock()
	defer d.mu.Unlock()
	if l := d.lookouts[fleet]; seen.Looking && !l.looking {
		l.looking = true
		d.background(func() {
			if err := d.renew(fleet, last, every); err != nil && d.life.Err() == nil {
				d.Log.Warn("could not keep a look at the fleet", "repo", fleet, "error", err)
			}
			d.mu.Lock()
			defer d.mu.Unlock()
			l.looking = false
		})
	}
	return &seen, nil
}

// recall decodes the stored sight only if it is not the one in memory.
func (d *Dashboard) recall(ctx context.Context, fleet string) (*sight, error) {
	heads, err := d.Records.Heads(ctx, sightShelf(fleet))
	if err != nil {
		return nil, err
	}
	var last *sight
	d.mu.Lock()
	if l := d.lookouts[fleet]; l != nil {
		last = l.sight
	}
	d.mu.Unlock()
	if len(heads) == 0 {
		last = &sight{}
	} else if last == nil || last.stamp() != heads[0].Head {
		last = &sight{}
		record, err := d.Records.Get(ctx, sightShelf(fleet), sightID)
		if err != nil && !errors.Is(err, store.ErrNoRecord) {
			return nil, err
		} else if json.Unmarshal([]byte(record.Body), last) != nil {
			last = &sight{} // the next look replaces it
		}
	}
	d.hold(fleet, last)
	return last, nil
}

func (d *Dashboard) hold(fleet string, s *sight) {
	d.mu.Lock()
	defer d.mu.Unlock()
	l := d.lookouts[fleet]
	if l == nil {
		l = &lookout{}
		l.release = time.AfterFunc(heldFor, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			l.sight = nil
		})
		d.lookouts[fleet] = l
	}
	l.sight = s
	l.release.Reset(heldFor)
}

// renew replaces a sight, unless another replica has just set out to do so. A look that fails keeps the agents of the last.
func (d *Dashboard) renew(fleet string, last *sight, every time.Duration) error {
	ctx, cancel := context.WithTimeout(d.life, lookTimeout)
	defer cancel()
	now := time.Now()
	claims := store.Shelf{Name: shelfName("look", fleet), Life: min(every, time.Minute), Most: 10, Room: 1}
	if first, err := d.Records.First(ctx, claims, last.stamp()); err != nil || !first {
		return err
	}
	next, err := d.look(ctx, fleet, now)
	if d.life.Err() != nil {
		return d.life.Err()
	} else if err != nil {
		kept := *last
		kept.Tried, kept.Error = now, d.cause(err.Error())
		next = &kept
	}
	return d.keep(ctx, fleet, next)
}

func (d *Dashboard) keep(ctx context.Context, fleet string, s *sight) error {
	err := d.Records.Put(ctx, sightShelf(fleet), store.Record{ID: sightID, Head: s.stamp(), Body: encode(s)})
	if err == nil {
		d.hold(fleet, s)
	}
	return err
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // the records are plain data
	}
	return string(data)
}
