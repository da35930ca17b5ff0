package gitops

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/frozen"
)

func TestStoredMarkersAreRead(t *testing.T) {
	assert.Equal(t, tag{pull: 12, allowed: true, base: "abc"}, parseTag(frozen.Text(t, "plan check")))
	assert.Equal(t, frozen.Text(t, "gitops kinds"), fmt.Sprint([]string{planComment, applyComment, PlanCheck, ApplyCheck, retryOfFailure, awaitsConfirmation}))
}
