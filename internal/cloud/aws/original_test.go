package aws_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStrangers_KnowsTheOriginalsByTheirTags(t *testing.T) {
	plain(t, func(t *testing.T, a account) {
		a.addStranger(home, "agent-pm")
		a.ok(a.console(home).CreateTags(t.Context(), &ec2.CreateTagsInput{
			Resources: []string{*a.instances()[0].InstanceId},
			Tags:      []types.Tag{{Key: new("Component"), Value: new("openclaw-agent")}, {Key: new("Environment"), Value: new("prod")}},
		}))
		a.catchUp(home)
		found, err := a.Strangers(t.Context(), "prod-")
		require.NoError(t, err)
		require.Len(t, found, 1)
		assert.Equal(t, "prod-agent-pm", found[0].Name)
	})
}
