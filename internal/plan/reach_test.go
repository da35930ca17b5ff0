package plan_test

import (
	"crypto/ed25519"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fakefleet "github.com/clawup/clawup/internal/fake/fleet"
	"github.com/clawup/clawup/internal/host"
)

func TestPlan_TellsOfSettingsThatNoReleaseHolds(t *testing.T) {
	tailnet := small.Append(manifest, "network: tailscale\n")
	own := small.Append(manifest, "    provider: ssh\nmachines: {agent-eng: {address: box.invalid, hostKey: "+hostKey+"}}\n")
	otherKey := host.AuthorizedKey(ed25519.NewKeyFromSeed([]byte(strings.Repeat("x", ed25519.SeedSize))))
	for says, step := range map[string][2]fakefleet.Repo{
		"! update agent-eng: clawup logs in at new.invalid:22 as root":   {own, own.Replace(manifest, "box.", "new.")},
		"! update agent-eng: its host key changes":                       {own, own.Replace(manifest, hostKey, otherKey)},
		"goes from tag:clawup to tag:admin":                              {tailnet, tailnet.Append(manifest, "tailscale: {tag: admin}\n")},
		"! new access for agent-eng: Tailscale mirror https://m.invalid": {tailnet, tailnet.Append(manifest, "tailscale: {mirror: 'https://m.invalid'}\n")},
		"update   no       it joins the tailnet":                         {small, tailnet},
		"Alerts now go to the Slack channel #ops.":                       {small, small.Append(manifest, "notify: {slack: '#ops'}\n")},
		"New instances on AWS go into subnet-0a;":                        {small, small.Append(manifest, "providers: {aws: {subnet: subnet-0a}}\n")},
	} {
		p := between(t, step[0], step[1])
		require.NoError(t, p.Problems.Err())
		assert.Contains(t, p.Text(), says)
		assert.Equal(t, "No agent changes\n", between(t, step[1], step[1]).Text(), says)
	}
}

func TestPlan_DoubtsBuyingAHostThatIsUnderMachines(t *testing.T) {
	p := between(t, small, small.Append(manifest, "    host: box\nmachines: {box: {address: box.invalid, hostKey: "+hostKey+"}}\n"))
	assert.Contains(t, p.Problems.String(), "clawup.yaml:8:11: warning: box is under machines, but this buys a machine in Hetzner fsn1")
}
