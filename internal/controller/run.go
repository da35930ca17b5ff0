package controller

import "github.com/clawup/clawup/internal/run"

// Runs returns the way to give the fleet's agents work. It asks the clouds only once, and keeps its connections to hosts
// until the fleet is closed. Close its runs before the fleet.
func (f *Fleet) Runs() *run.Runner { return f.runs }
