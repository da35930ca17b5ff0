package aws

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/cloud"
	"github.com/clawup/clawup/internal/fake/frozen"
)

func TestStoredTagsOpenWholeAndNewerAreRefused(t *testing.T) {
	tags := frozen.Decode[tagSet](t, frozen.Read(t, "aws-tags.json"))
	owner, err := tags.owner("vol-1", "eu-central-1")
	require.NoError(t, err)
	assert.Equal(t, cloud.Owner{Fleet: "f1", Stack: "my stack", Host: "studio", Region: "eu-central-1"}, owner)
	assert.Equal(t, cloud.Holdings{"eng": 2, "pm": 0}.Merge(cloud.Elsewhere("qa", 3)), tags.agents())
	assert.Equal(t, []any{"boot", 4, "node", "destroyed"}, []any{tags[tagBoot], tags.launch(), tags[tagNode], tags[tagDestroyed]})
	assert.Equal(t, tagRetired, frozen.Text(t, "retired tag"))
	tags[tagFormat] = "2"
	assert.ErrorContains(t, tags.checkOwner("vol-1", owner), "upgrade clawup")
}
