package yamlfile

import (
	"github.com/clawup/clawup/internal/problem"
)

// Decode is Document.Decode for the value at one place, whose shape the caller has first had to look at.
// It leaves out alone if there is no such value. Messages call the value by name.
func (p Place) Decode(name string, out any, problems *problem.List) {
	node := p.node()
	if node == nil {
		return
	}
	p.doc.decode(node, out, name, problems)
}
