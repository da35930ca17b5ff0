package github

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/frozen"
)

func TestStoredDeploymentsAreLookedForByTheirNames(t *testing.T) {
	assert.Equal(t, frozen.Marker(t, "deployments"), fmt.Sprint([]string{environment, deployTask, noteEnvironment, noteTask}))
}
