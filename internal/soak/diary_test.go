//go:build e2e && linux

package soak_test

import (
	"fmt"
	"slices"
	"sync"
	"time"

	fakehost "github.com/clawup/clawup/internal/fake/host"
)

// diary has the agents write memory files for as long as they run, wherever that is, and knows what each wrote.
type diary struct {
	cloud *fakehost.Cloud

	mu      sync.Mutex
	pages   map[int][]string // by the agent's number; each file holds its own path
	written int
}

// keep has one agent of each host write a page, again and again.
func (d *diary) keep() (stop func()) {
	stopping := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for round := 0; ; round++ {
			for _, server := range d.cloud.API.Servers() {
				h := d.cloud.Host(server.Name)
				if running := h.Agents(); len(running) > 0 {
					d.write(h, running[round%len(running)])
				}
			}
			select {
			case <-stopping:
				return
			case <-time.After(time.Duration(*hosts) * 50 * time.Millisecond):
			}
		}
	})
	return func() { close(stopping); writer.Wait() }
}

func (d *diary) write(h *fakehost.Host, agent string) {
	var number int
	if _, err := fmt.Sscanf(agent, "agent-%d", &number); err != nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	page := fmt.Sprintf("memory/%d-%d.md", number, d.written)
	if wrote, err := h.Remember(agent, page, page); wrote && err == nil {
		d.pages[number] = append(d.pages[number], page)
		d.written++
	}
}

func (d *diary) of(a *agent) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.pages[a.number])
}

func (d *diary) count() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.written
}
