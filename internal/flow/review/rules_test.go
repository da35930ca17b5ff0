package review

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakegithub "github.com/clawup/clawup/internal/fake/github"
	"github.com/clawup/clawup/internal/github"
)

func TestBarToPush_GoesByWhatARuleIsAndWhereItHolds(t *testing.T) {
	w := newWorld(t)
	d := &desk{scene: &scene{gh: w.client, facts: github.Pull{HeadBranch: "fix"}}}
	for _, c := range []struct {
		rule, on string
		barred   bool
	}{
		{"non_fast_forward", fakegithub.AllBranches, false},
		{"commit_message_pattern", "fix", false},
		{"non_fast_forward", "fix", true},
		{"pull_request", fakegithub.AllBranches, true},
		{"a_later_kind", fakegithub.AllBranches, true},
	} {
		w.repo.SetRules(c.on, fakegithub.Rule{Type: c.rule})
		bar, err := d.barToPush(t.Context())
		require.NoError(t, err)
		assert.Equal(t, c.barred, bar != "", "%+v", c)
		w.repo.SetRules(c.on)
	}
}
