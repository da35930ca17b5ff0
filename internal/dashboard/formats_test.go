package dashboard

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clawup/clawup/internal/fake/frozen"
)

func TestStoredRecordsOpenWhole(t *testing.T) {
	records := frozen.Parts(t, "dashboard.json")
	frozen.Opens[deployment](t, records["deployment"])
	frozen.Opens[[]hostRow](t, records["hosts"])
	frozen.Opens[sheet](t, records["sheet"])
	frozen.Opens[session](t, records["session"])
	frozen.Opens[sight](t, records["sight"])
	assert.Equal(t, frozen.Text(t, "shelves"), fmt.Sprint([]string{deployShelf("A/b").Name, planShelf("A/b").Name, sightShelf("A/b").Name, sessionShelf().Name}))
}
