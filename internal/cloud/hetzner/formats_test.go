package hetzner

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/fake/frozen"
)

func TestStoredLabelsOpenWholeAndNewerAreRefused(t *testing.T) {
	l := frozen.Decode[labelSet](t, frozen.Read(t, "hetzner-labels.json"))
	owner, err := l.owner("volume", "v")
	require.NoError(t, err)
	assert.Equal(t, cloud.Owner{Fleet: "f1", Stack: "my stack", Host: "studio", Region: "fsn1"}, owner)
	assert.Equal(t, cloud.Holdings{"eng": 2, "pm": 0}.Merge(cloud.Elsewhere("qa", 3)), l.agents())
	assert.Equal(t, []string{"boot", "private", "admits", "node", "destroyed"},
		[]string{l.get(labelBoot), l.get(labelPrivate), l.get(labelAdmits), l.get(labelNode), l.get(labelDestroyed)})
	assert.Equal(t, labelRetired, frozen.Text(t, "retired label"))
	assert.ErrorContains(t, l.with(labelFormat, "2").checkOwner("volume", "v", owner), "upgrade clawup")
}
