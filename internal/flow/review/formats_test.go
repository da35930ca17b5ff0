package review

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/frozen"
	"github.com/clawup/clawup/internal/flow"
	"github.com/clawup/clawup/internal/github"
)

func TestStoredLedgerOpensWholeAndANewerIsRefused(t *testing.T) {
	l, err := readLedger(string(frozen.Read(t, "resolver.md")))
	require.NoError(t, err)
	frozen.Holds(t, frozen.Read(t, "resolver.json"), l)

	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.BestSpeed)
	_, _ = packer.Write(frozen.Newer(t, frozen.Read(t, "resolver.json")))
	require.NoError(t, packer.Close())
	_, err = readLedger("<!-- ledger:" + base64.StdEncoding.EncodeToString(packed.Bytes()) + " -->")
	require.ErrorIs(t, err, errLedger)
	assert.ErrorContains(t, err, "a newer clawup wrote it: upgrade clawup")
}

func TestStoredMarkersAreRead(t *testing.T) {
	assert.Equal(t, "qa", flow.MarkedTester(frozen.Text(t, "tester")))
	assert.Equal(t, flow.TestTag{Pull: 12, Request: 34, Agent: "qa"}, flow.ParseTestTag(frozen.Text(t, "test check")))
	assert.Equal(t, "0a1b", flow.ParseTestTag(frozen.Text(t, "test check with basis")).Basis)
	assert.Equal(t, frozen.Text(t, "review kinds"), fmt.Sprint([]string{summaryKind, testReviewKind, flow.AuthorLabel, flow.TesterLabel, flow.ResolverRun}))

	var review github.Review
	review.Kind, review.Text = testReviewKind, frozen.Text(t, "verdict")
	_, found := reviewOfCheck(github.Reviews{review}, 56)
	assert.True(t, found)
	assert.Equal(t, testFailed, outcomeOf(review))

	reply := github.Remark{Text: frozen.Text(t, "reply")}.ClaimedKind()
	assert.Regexp(t, replyKind, reply)
	assert.Equal(t, reply, kindOfReply(point{Through: 78, Outcome: fixedAnotherWay, Commit: strings.Repeat("a", 40)}))
}
