package plan_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/secret"
)

func TestPlan_TellsOfEachChangeToTheFleetsKeys(t *testing.T) {
	key, _ := secret.GenerateKey()
	other, _ := secret.GenerateKey()
	file := secret.NewFile(key)
	base := small.With(secret.FileName, string(file.Marshal()))
	for says, edit := range map[string]func(*secret.File){
		"Whoever has the key of " + other.Recipient():   func(f *secret.File) { f.Recipient = other.Recipient() },
		"A rotation to the key of " + other.Recipient(): func(f *secret.File) { f.Next = other.Recipient() },
		"with a former key again":                       func(f *secret.File) { f.Switching = true },
		"a former key is changed":                       func(f *secret.File) { f.Former = []string{"AAAA"} },
	} {
		edited := *file
		edit(&edited)
		p := between(t, base, base.With(secret.FileName, string(edited.Marshal())))
		assert.True(t, p.Notable())
		assert.Equal(t, "Changes the fleet key: No agent changes", p.Headline())
		assert.Equal(t, 3, strings.Count(everyFormat(t, p), says), says)
	}
	assert.False(t, between(t, base, base).Notable())

	require.NoError(t, errors.Join(file.Offer(key, other), file.Switch(other), file.Settle(other)))
	assert.Contains(t, between(t, base.With(secret.FileName, string(file.Marshal())), base).Key, "no controller could enter them")
}
