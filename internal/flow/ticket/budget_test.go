package ticket

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/shop"
	"github.com/clawup/clawup/internal/flow"
)

func TestTicketsWaitForABudgetWithNoErrorAndGoOnAfterAResume(t *testing.T) {
	r := newRig(t)
	r.files = r.files.Append("clawup.yaml", shop.Midday()+"budget: {dailyTokens: 1B}\n")
	r.site.cloud.Host(studioHost).Gateway.Spend(pm, time.Now(), 1e9, 0)
	r.replies(pm, `{"comment": "Done."}`)
	poll := flow.Route{Origin: home}

	// The first has begun by the time that its turn is refused, and the second does not begin.
	r.follow(hint(r.open(pm, "First")))
	r.follow(hint(r.open(pm, "Second")))
	assert.Empty(t, r.do(poll))
	assert.Empty(t, r.turns(pm))
	ledger := r.ledger(pm)
	require.Len(t, ledger.Items(), 2)
	assert.Equal(t, []any{true, false, 0}, []any{ledger.Items()[0].Active(), ledger.Items()[1].Active(), ledger.Errors})

	r.follow(flow.Resume{Origin: home})
	assert.Len(t, r.turns(pm), 2)
}
