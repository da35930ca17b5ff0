package owned

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/clawup/clawup/internal/cloud"
)

const labelsVersion = 1

// labels are the content of labels.json in a host's data folder. It is a stored format.
type labels struct {
	Version   int    `json:"version"`
	Fleet     string `json:"fleet"`
	Stack     string `json:"stack"`
	Host      string `json:"host"`
	Agents    string `json:"agents"` // as cloud.Holdings writes them
	SizeGB    int    `json:"sizeGB"` // what was asked for; nothing enforces it
	Node      string `json:"node,omitempty"`
	Destroyed bool   `json:"destroyed,omitempty"`
	Retired   bool   `json:"retired,omitempty"`
	// Machine is there while the host is active, and is new each time that it becomes so. setup.sh looks for its key.
	Machine string `json:"machine,omitempty"`
}

// parseLabels returns the zero value for a place that has none.
func parseLabels(text string) (labels, error) {
	var l labels
	if text == "" {
		return l, nil
	}
	err := json.Unmarshal([]byte(text), &l)
	switch {
	case l.Version > labelsVersion:
		return labels{}, errors.New("a newer clawup wrote its labels: upgrade clawup")
	case err != nil || l.Version < 1 || l.Fleet == "" || l.Host == "":
		return labels{}, errors.New("its labels are damaged: mend var/lib/clawup/labels.json there")
	}
	return l, nil
}

func (l labels) String() string {
	text, _ := json.Marshal(l) // strings and numbers always marshal
	return string(text)
}

func (l labels) none() bool { return l.Version == 0 }

func (l labels) owner() cloud.Owner { return cloud.Owner{Fleet: l.Fleet, Stack: l.Stack, Host: l.Host} }

// refuse fails if the labels are somebody else's.
func (l labels) refuse(o cloud.Owner) error {
	switch {
	case l.none():
	case l.Fleet != o.Fleet:
		return fmt.Errorf("another fleet has claimed it, as its host %s: retire and purge that host from its own repo first", l.owner().Name())
	case l.Host != o.Host:
		return fmt.Errorf("it is this fleet's host %s, and holds that host's memory: list it under that name, and give its agent `host: %[1]s`", l.Host)
	case l.Stack != o.Stack:
		return fmt.Errorf("it belongs to this fleet's stack %q: put the stack's name back", l.Stack)
	}
	return nil
}

func (l labels) volume(at Place) cloud.Volume {
	return cloud.Volume{
		Owner: l.owner(), ID: at.Folder, SizeGB: l.SizeGB, MachineID: l.Machine, Agents: cloud.ParseHoldings(l.Agents), Node: l.Node,
		Destroyed: l.Destroyed, Retired: l.Retired,
	}
}

func (l labels) machine(at Place) cloud.Machine {
	return cloud.Machine{Owner: l.owner(), ID: l.Machine, Address: at.Address, Running: true}
}

func (l *labels) merge(agents cloud.Holdings) {
	l.Agents = cloud.ParseHoldings(l.Agents).Merge(agents).String()
}
