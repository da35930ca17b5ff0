package aws

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/clawup/clawup/internal/cloud"
)

// Tags are a stored format: docs/aws.md describes it. No key has a slash, which an account that shows
// tags in instance metadata refuses.
const (
	format = "1"

	tagName      = "Name"
	tagFormat    = "clawup:format"
	tagFleet     = "clawup:fleet"
	tagStack     = "clawup:stack"
	tagHost      = "clawup:host"
	tagBoot      = "clawup:boot"
	tagLaunch    = "clawup:launch"
	tagNode      = "clawup:node"
	tagDestroyed = "clawup:destroyed"
	tagRetired   = "clawup:retired"
	tagAgents    = "clawup:agents:"

	maxValueLength = 256
	// A resource has 50 tags, and a list of agents is there twice while it is replaced.
	maxAgentTags = 12
)

var (
	plainID     = regexp.MustCompile(`^[\w.-]{1,63}$`)
	plainRegion = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)
)

type tagSet map[string]string

func tagsOf(tags []types.Tag) tagSet {
	set := tagSet{}
	for _, tag := range tags {
		set[text(tag.Key)] = text(tag.Value)
	}
	return set
}

// list is sorted, because a request that repeats a client token must be the same in every part.
func (t tagSet) list() (tags []types.Tag) {
	for _, key := range slices.Sorted(maps.Keys(t)) {
		tags = append(tags, types.Tag{Key: &key, Value: new(t[key])})
	}
	return tags
}

func (t tagSet) on(kind types.ResourceType) []types.TagSpecification {
	return []types.TagSpecification{{ResourceType: kind, Tags: t.list()}}
}

func checkFleet(fleet string) error {
	if !plainID.MatchString(fleet) {
		return fmt.Errorf("the fleet id %q cannot be a tag: restore the id in secrets.yaml", fleet)
	}
	return nil
}

func checkRegion(name string) error {
	if !plainRegion.MatchString(name) {
		return fmt.Errorf("%q is not an AWS region: set region to one such as eu-central-1", name)
	}
	return nil
}

// checkNames also keeps wildcards out of filters.
func checkNames(o cloud.Owner) error {
	if err := checkFleet(o.Fleet); err != nil {
		return err
	}
	if o.Stack == "" || o.Host == "" || strings.ContainsAny(o.Name(), `*?\`) || len(o.Name()) > maxValueLength {
		return fmt.Errorf("%q cannot be a tag: give the stack and the host short, plain names", o.Name())
	}
	return checkRegion(o.Region)
}

func ownerTags(o cloud.Owner) tagSet {
	return tagSet{tagName: o.Name(), tagFormat: format, tagFleet: o.Fleet, tagStack: o.Stack, tagHost: o.Host}
}

// ownedBy selects one host's resources, whatever their format. Names are not used, as the console can change them.
func ownedBy(o cloud.Owner) []types.Filter {
	return []types.Filter{filter("tag:"+tagFleet, o.Fleet), filter("tag:"+tagStack, o.Stack), filter("tag:"+tagHost, o.Host)}
}

func (t tagSet) checkFormat(id string) error {
	if got := t[tagFormat]; got != format {
		return fmt.Errorf("%s has %s=%s, and this clawup knows only format %s: upgrade clawup, or restore the tag if it was edited", id, tagFormat, got, format)
	}
	return nil
}

func (t tagSet) owner(id, region string) (cloud.Owner, error) {
	o := cloud.Owner{Fleet: t[tagFleet], Stack: t[tagStack], Host: t[tagHost], Region: region}
	if err := t.checkFormat(id); err != nil {
		return o, err
	}
	if o.Stack == "" || o.Host == "" {
		return o, fmt.Errorf("%s has lost its %s or %s tag: restore it in the EC2 console", id, tagStack, tagHost)
	}
	return o, nil
}

func (t tagSet) isOf(o cloud.Owner) bool {
	return t[tagFleet] == o.Fleet && t[tagStack] == o.Stack && t[tagHost] == o.Host
}

// checkOwner comes before every change to a resource.
func (t tagSet) checkOwner(id string, want cloud.Owner) error {
	if !t.isOf(want) {
		return fmt.Errorf("%s lacks the tags of this fleet's host %s, and was left as it is", id, want.Host)
	}
	return t.checkFormat(id)
}

func (t tagSet) launch() int {
	n, _ := strconv.Atoi(t[tagLaunch]) // none is the first
	return n
}

// agents merges all the lists that the tags hold.
func (t tagSet) agents() (all cloud.Holdings) {
	for key, value := range t {
		if strings.HasPrefix(key, tagAgents) {
			all = all.Merge(cloud.ParseHoldings(value))
		}
	}
	return all
}

// agentTags stores a list under keys that are named after its content. So no write replaces another,
// and one that began from an old read lowers no generation.
func agentTags(agents cloud.Holdings) (tagSet, error) {
	var values []string
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		entry := cloud.Holdings{name: agents[name]}.String()
		if last := len(values) - 1; last >= 0 && len(values[last])+len(entry) < maxValueLength {
			values[last] += "." + entry
		} else {
			values = append(values, entry)
		}
	}
	if len(values) > maxAgentTags {
		return nil, fmt.Errorf("the names of %d agents do not fit in one volume's tags: put some on another host", len(agents))
	}
	tags, sum := tagSet{}, sha256.Sum256([]byte(agents.String()))
	for i, value := range values {
		tags[fmt.Sprintf("%s%x:%d", tagAgents, sum[:6], i)] = value
	}
	return tags, nil
}
