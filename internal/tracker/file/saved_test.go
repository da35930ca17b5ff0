package file

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/clawup/clawup/internal/tracker"
)

func TestPage_HoweverItIsSaved_IsTheSameTicketOrNamesTheCause(t *testing.T) {
	const clean = "---\ntitle: Café\nstate: Todo\npriority: high\nlabels: [no]\nassignee: ada\n---\n\nCrème.\n\n## Comment by ada\n\nVoilà.\n"
	sub := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sub("\n", "\r\n"))
	require.NoError(t, err)
	for name, tt := range map[string]struct{ text, cause string }{
		"clean":            {clean, ""},
		"CRLF and a BOM":   {bom + sub("\n", "\r\n"), ""},
		"CR":               {sub("\n", "\r"), ""},
		"UTF-16":           {wide, ""},
		"no last line end": {strings.TrimSpace(clean), ""},
		"a quoted number":  {sub("high", `"2"`), ""},
		"empty values":     {sub("state: Todo", "state:\nparent:\nblockedBy:"), ""},
		"an anchor":        {sub("title: Café", "x-name: &n Café\ntitle: *n"), ""},
		"a lone label":     {sub("[no]", "no"), "list"},
		"Latin-1":          {sub("é", "\xe9"), "save the file as UTF-8"},
		"a colon":          {sub("Café", "Fix: Café"), "quotes"},
		"a mention":        {sub("assignee: ada", "assignee: @ada"), "quotes"},
		"a blank line":     {"\n" + clean, "white space comes before"},
		"two fences":       {"---\n" + clean, "remove"},
	} {
		t.Run(name, func(t *testing.T) {
			b, save := withCart(t)
			save(tt.text)
			changes, err := b.List(t.Context(), "")
			require.NoError(t, err)
			if tt.cause != "" {
				assert.ErrorContains(t, changes.Problems.Err(), tt.cause)
				return
			}
			require.NoError(t, b.Move(t.Context(), tracker.Write{Key: "1"}, "cart", "In Progress"))
			got, err := b.Read(t.Context(), "cart")
			require.NoError(t, err)
			require.Len(t, got.Comments, 1)
			assert.Equal(t, []any{"Café", "In Progress", tracker.High, []string{"no"}, "ada", "Crème.", "Voilà."},
				[]any{got.Title, got.State.Name, got.Priority, got.Labels, got.Assignee.Person, got.Description, got.Comments[0].Text})
		})
	}
}
