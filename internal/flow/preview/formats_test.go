package preview

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/frozen"
	"github.com/clawup/clawup/internal/flow"
)

func TestStoredCheckRunIsKnownAgain(t *testing.T) {
	job := flow.Preview{Command: flow.Command{Number: 12, Comment: 34}, Agent: "eng"}
	assert.Equal(t, frozen.Marker(t, "preview check"), Check+" "+tagOf(job))
}
