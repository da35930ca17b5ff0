package controller

import (
	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/reconcile"
)

// Applied is how an apply ended, as the flow that ran it tells the one that alerts.
type Applied struct {
	Commit string
	Title  string // the outcome in one line
	Link   string // to the whole account
	Report reconcile.Report
	Err    error
	Notify *fleet.Notify // nil if the manifest could not be read
}
