package ticket

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/frozen"
	"github.com/clawup/clawup/internal/tracker"
)

func TestStoredHandOffIsRead(t *testing.T) {
	mark, text := tracker.Unmarked(frozen.Text(t, "hand-off"))
	assert.Equal(t, tracker.Write{Key: "key"}.Mark("comment", "T-1"), mark)
	assert.Equal(t, handOff("Over to you.", 3, []string{"eng", "qa"}), text)
	assert.Equal(t, []string{"3", ", for `eng`, `qa`"}, handOffLine.FindStringSubmatch(text)[1:])
	assert.Equal(t, frozen.Text(t, "hand-offs end"), handOffsEnd)
}
