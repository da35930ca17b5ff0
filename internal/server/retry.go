package server

import (
	"time"

	"github.com/clawup/clawup/internal/dispatch"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/store"
)

const (
	// The store waits 1 and 16 seconds between these, and soon after for hours.
	quickTries = 3
	// A job that must not wait so long is then tried each minute, for this long.
	owedFor = 12 * time.Hour
)

// failure is an attempt at a job that has ended in an error.
type failure struct {
	job     flow.Job
	cause   error
	attempt int
	age     time.Duration // of the job
}

// retry returns what tells the store when to try the job again. stored is the cause without secrets.
func (f failure) retry(stored error) error {
	_, onTicket := dispatch.FleetOfTicket(f.job)
	switch {
	case f.attempt < quickTries:
		return stored
	case f.age < owedFor && f.isOwed(onTicket):
		return store.Later(time.Minute)
	case onTicket:
		return nil // the next poll brings it back
	}
	return stored
}

// isOwed is for what should follow soon on the end of an outage, and that no poll brings back.
func (f failure) isOwed(onTicket bool) bool {
	switch f.job.(type) {
	case flow.Apply: // Git can be down while the API is not
		return !github.IsRefusal(f.cause)
	case flow.Resume, flow.Conclude:
		return true
	}
	return !onTicket && github.IsOutage(f.cause)
}
