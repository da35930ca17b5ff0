package hetzner

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clawup/clawup/internal/cloud"
)

// Labels are a stored format: docs/hetzner.md describes it.
const (
	format = "1"

	labelFormat    = "clawup/format"
	labelFleet     = "clawup/fleet"
	labelStack     = "clawup/stack"
	labelHost      = "clawup/host"
	labelRegion    = "clawup/region"
	labelBoot      = "clawup/boot"
	labelPrivate   = "clawup/private"
	labelAdmits    = "clawup/admits"
	labelNode      = "clawup/node"
	labelDestroyed = "clawup/destroyed"
	labelRetired   = "clawup/retired"
	labelAgents    = "clawup/agents"

	maxValueLength = 63
	// Hetzner documents no limit on the number of labels. This one keeps a volume well under 64.
	maxAgentLabels = 48
)

var (
	plainValue  = regexp.MustCompile(`^[a-zA-Z0-9]([\w.-]{0,61}[a-zA-Z0-9])?$`)
	plainName   = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)
	notInName   = regexp.MustCompile(`[^a-z0-9]+`)
	spillFormat = base32.StdEncoding.WithPadding(base32.NoPadding)
)

type labelSet map[string]string

// set stores any text, or removes the key for none. Text that is no label value goes in base 32,
// over key.0, key.1 and so on.
func (l labelSet) set(key, text string) {
	maps.DeleteFunc(l, func(k, _ string) bool { return k == key || strings.HasPrefix(k, key+".") })
	if plainValue.MatchString(text) {
		l[key] = text
		return
	}
	for i, part := range spill(text) {
		l[key+"."+strconv.Itoa(i)] = string(part)
	}
}

func spill(text string) [][]byte {
	return slices.Collect(slices.Chunk(spillFormat.AppendEncode(nil, []byte(text)), maxValueLength))
}

// get returns what set stored, or nothing if the labels are damaged.
func (l labelSet) get(key string) string {
	if text, ok := l[key]; ok {
		return text
	}
	var encoded string
	for i := 0; l[key+"."+strconv.Itoa(i)] != ""; i++ {
		encoded += l[key+"."+strconv.Itoa(i)]
	}
	text, err := spillFormat.DecodeString(encoded)
	if err != nil {
		return ""
	}
	return string(text)
}

func (l labelSet) selector() string {
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(l)) {
		terms = append(terms, key+"="+l[key])
	}
	return strings.Join(terms, ",")
}

func (l labelSet) includes(other labelSet) bool {
	for key, value := range other {
		if l[key] != value {
			return false
		}
	}
	return true
}

// with returns a copy that has one key changed, and so keeps the labels that users added.
func (l labelSet) with(key, text string) labelSet {
	labels := maps.Clone(l)
	labels.set(key, text)
	return labels
}

func (l labelSet) agents() cloud.Holdings { return cloud.ParseHoldings(l.get(labelAgents)) }

func (l labelSet) withAgents(agents cloud.Holdings) (labelSet, error) {
	text := l.agents().Merge(agents).String()
	if len(spill(text)) > maxAgentLabels {
		return nil, fmt.Errorf("the names of %d agents do not fit in one volume's labels: put some on another host", len(agents))
	}
	return l.with(labelAgents, text), nil
}

// fleetLabels select all of a fleet's resources, whatever their format.
func fleetLabels(fleet string) (labelSet, error) {
	if !plainValue.MatchString(fleet) {
		return nil, fmt.Errorf("the fleet id %q cannot be a label: restore the id in secrets.yaml", fleet)
	}
	return labelSet{labelFleet: fleet}, nil
}

// ownerLabels select one host's resources, whatever their format.
func ownerLabels(o cloud.Owner) (labelSet, error) {
	labels, err := fleetLabels(o.Fleet)
	if err != nil {
		return nil, err
	}
	if o.Stack == "" || o.Host == "" {
		return nil, fmt.Errorf("%q needs both a stack and a host name", o.Name())
	}
	return labels.with(labelStack, o.Stack).with(labelHost, o.Host).with(labelRegion, o.Region), nil
}

func (l labelSet) checkFormat(kind, name string) error {
	if got := l[labelFormat]; got != format {
		return fmt.Errorf("%s %s has %s=%s, and this clawup knows only format %s: upgrade clawup, or restore the label if it was edited",
			kind, name, labelFormat, got, format)
	}
	return nil
}

func (l labelSet) owner(kind, name string) (cloud.Owner, error) {
	o := cloud.Owner{Fleet: l[labelFleet], Stack: l.get(labelStack), Host: l.get(labelHost), Region: l.get(labelRegion)}
	if err := l.checkFormat(kind, name); err != nil {
		return o, err
	}
	if o.Stack == "" || o.Host == "" || o.Region == "" {
		return o, fmt.Errorf("%s %s has lost its %s, %s or %s label: restore it in the Hetzner Console", kind, name, labelStack, labelHost, labelRegion)
	}
	return o, nil
}

// checkOwner comes before every change to a resource.
func (l labelSet) checkOwner(kind, name string, want cloud.Owner) error {
	if l[labelFleet] != want.Fleet || l.get(labelStack) != want.Stack || l.get(labelHost) != want.Host || l.get(labelRegion) != want.Region {
		return fmt.Errorf("%s %s lacks the labels of this fleet's host %s, and was left as it is", kind, name, want.Host)
	}
	_, err := l.owner(kind, name)
	return err
}

// resourceName makes an RFC 1123 host name of text. One that had to be altered ends in a hash, to stay unique.
func resourceName(text string) string {
	if plainName.MatchString(text) {
		return text
	}
	name := notInName.ReplaceAllString(strings.ToLower(text), "-")
	sum := sha256.Sum256([]byte(text))
	return strings.TrimLeft(fmt.Sprintf("%s-%x", strings.TrimRight(name[:min(len(name), 54)], "-"), sum[:4]), "-")
}
