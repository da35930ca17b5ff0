package command

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/frozen"
)

func TestStoredAnswerToAGuestIsCounted(t *testing.T) {
	assert.True(t, strings.HasSuffix(frozen.Marker(t, "answer to a guest"), guestMark))
}
