package run

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLeastBusy(t *testing.T) {
	names := []string{"down", "a", "b", "c"}
	busy := map[string]int{"a": 2, "b": 1, "c": 1}
	assert.Equal(t, []string{"b", "b", "c"}, []string{leastBusy(names, busy, 0), leastBusy(names, busy, 1), leastBusy(names, busy, 2)})
	assert.Empty(t, leastBusy(names, nil, 1))
}
