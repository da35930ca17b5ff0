package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAfter_HasEachNewLineOnce(t *testing.T) {
	for _, tt := range []struct{ old, now, want string }{
		{"", "a b", "a b"},
		{"a b", "a b", ""},
		{"a b c", "b c d", "d"},
		{"a a", "a a a", "a"},
		{"a hal", "a half b", "half b"},
		{"a b", "x y", "x y"},
	} {
		assert.Equal(t, tt.want, strings.Join(after(strings.Fields(tt.old), strings.Fields(tt.now)), " "), tt)
	}
}
