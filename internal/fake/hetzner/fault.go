package hetzner

import "net/http"

// AnyWrite is the Route of a Fault that counts every call but a GET.
const AnyWrite = "any write"

// Fault spoils a chosen call.
type Fault struct {
	Route string // such as "POST /servers" or "DELETE /servers/{id}", or AnyWrite
	Skip  int    // matching calls to let through first
	Times int    // calls to spoil; 0 means one

	Stall      <-chan struct{} // hold the call until this is closed; if the caller gives up first, it has no effect
	Code       string          // refuse it with this error code, such as "locked" or "rate_limit_exceeded"
	ActionCode string          // accept it, and fail its action with this code
	DropReply  bool            // do it, and cut the connection in place of the reply
	Empty      bool            // do it, and answer with no body
}

// Inject adds a fault.
func (c *Cloud) Inject(f Fault) { c.faults.Add(f, f.Skip, f.Times) }

// ClearFaults removes the faults, and returns how many calls they had yet to spoil.
func (c *Cloud) ClearFaults() (unused int) { return c.faults.Clear() }

func (c *Cloud) takeFault(r *http.Request) Fault {
	return c.faults.Take(func(f Fault) bool { return f.Route == r.Pattern || f.Route == AnyWrite && r.Method != http.MethodGet })
}
