package aws

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/cloud/settle"
)

// patience is how many looks a resource gets to appear in lists: over a minute's worth.
const patience = 12

// tokens is a series of client tokens that every controller derives alike, so that those who create one thing
// at once, or again after a crash, make it once. EC2 refuses a token for some time after its resource has gone,
// and may do so in the same words as when it is only too new to be listed. Then the series moves on only after a wait.
type tokens struct {
	n     int
	used  bool   // EC2 knows token n
	made  string // the id that it gave for it, if any
	looks int
}

func (t *tokens) token(subject ...string) *string {
	return new(fmt.Sprintf("clawup-%.20x-%d", sha256.Sum256([]byte(strings.Join(subject, "\n"))), t.n))
}

// skipTo moves on to token n, if it is a later one.
func (t *tokens) skipTo(n int) {
	if n > t.n {
		*t = tokens{n: n}
	}
}

// await is for a look that found nothing. It succeeds if a create should follow.
func (t *tokens) await() error {
	switch t.looks++; {
	case !t.used:
		return nil
	case t.looks <= patience:
		return settle.Pending("it is not listed yet")
	case t.made != "":
		return fmt.Errorf("AWS made %s, and does not list it with this host's tags: apply again later; %s", t.made, badKMS)
	}
	t.skipTo(t.n + 1)
	return settle.Changed(nil)
}

// refused is the result of a create that failed.
func (t *tokens) refused(err error) error {
	mismatch := hasCode(err, "IdempotentParameterMismatch")
	switch {
	case hasCode(err, "IdempotentInstanceTerminated"), mismatch && strings.Contains(err.Error(), "already deleted"):
		t.skipTo(t.n + 1)
		return settle.Pending("looking for an unused client token")
	case mismatch:
		t.used, t.looks = true, 0
		return settle.Changed(nil)
	}
	return err
}

// accepted is the result of a create that returned a resource, which may be one that has gone since.
func (t *tokens) accepted(id *string, gone bool) error {
	if t.used, t.made, t.looks = true, text(id), 0; gone {
		t.skipTo(t.n + 1)
	}
	return settle.Changed(nil)
}

// absence is for a deletion, which must not take one empty list to mean that its work is done.
type absence int

func (a *absence) confirm() error {
	if *a++; *a < 3 {
		return settle.Pending("it is not listed")
	}
	return nil
}

// older orders resources alike for every controller.
func older(a, b *time.Time, aID, bID *string) int {
	if a != nil && b != nil && !a.Equal(*b) {
		return a.Compare(*b)
	}
	return strings.Compare(text(aID), text(bID))
}
