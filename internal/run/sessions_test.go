package run

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/frozen"
)

func TestStoredSessionIsFoundAgain(t *testing.T) {
	assert.Equal(t, frozen.Marker(t, "sessions"), sessionOf("eng", "acme/shop#12").Name)
}
