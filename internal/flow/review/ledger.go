package review

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/clawup/clawup/internal/markdown"
)

const (
	ledgerVersion = 1
	// The rest of the comment is for what people read.
	mostLedgerBytes = 56000
	mostReplyBytes  = 2000
)

// ledger is all that the resolver remembers of a pull request. It is hidden in the summary, which only Resolve writes.
type ledger struct {
	Version int `json:"version"`
	// Runs counts all runs, so that no two have one id. Rounds counts those since a person acted.
	Runs   int `json:"runs,omitempty"`
	Rounds int `json:"rounds,omitempty"`
	// RunsWhenAsked is what Runs was at the last /clawup resolve.
	RunsWhenAsked int `json:"runsWhenAsked,omitempty"`
	// Heard is the newest remark by a person that Rounds has allowed for.
	Heard moment `json:"heard,omitzero"`
	// Asked is the last /clawup resolve. Allowed is the head that its writer saw, or the resolver's own commit on top of that.
	Asked   int64  `json:"asked,omitempty"`
	Allowed string `json:"allowed,omitempty"`
	Stopped bool   `json:"stopped,omitempty"`
	// Failed is the digest of work that is not tried again unasked.
	Failed string `json:"failed,omitempty"`
	// Pushed is the resolver's last commit, and Parent the head before it.
	Pushed string `json:"pushed,omitempty"`
	Parent string `json:"parent,omitempty"`
	// Reviews holds the replies to reviews' texts, which have no thread.
	Reviews []point `json:"reviews,omitempty"`
	Round   *round  `json:"round,omitempty"` // the one under way
}

// moment orders remarks, whose times are only to the second.
type moment struct {
	At time.Time `json:"at"`
	ID int64     `json:"id"`
}

func (m moment) after(other moment) bool {
	return m.At.After(other.At) || m.At.Equal(other.At) && m.ID > other.ID
}

// round is a run with all that it was given, so that whoever finds it can go on with the same one.
type round struct {
	Run    string  `json:"run"`
	Agent  string  `json:"agent"`
	Head   string  `json:"head"`
	Points []point `json:"points"`
	Asked  int64   `json:"asked,omitempty"` // the ledger's, when the round began
	// Restarts counts the runs before this one that lost their head or their working copy.
	Restarts int `json:"restarts,omitempty"`
	// Decided says that the points have their decisions, and that Commit, if there is one, may be pushed.
	// From then on the replies need no host.
	Decided bool   `json:"decided,omitempty"`
	Commit  string `json:"commit,omitempty"`
	Note    string `json:"note,omitempty"` // Markdown for the summary
}

// point is a thread or a review's text that waits for a reply.
type point struct {
	ID      string  `json:"id"`
	Through int64   `json:"through"` // the newest remark that the reply covers
	Outcome outcome `json:"outcome,omitempty"`
	Reply   string  `json:"reply,omitempty"`
	Commit  string  `json:"commit,omitempty"` // of a fix, once it is pushed
}

var ledgerShape = regexp.MustCompile(`^<!-- ledger:([A-Za-z0-9+/=]+) -->`)

var errLedger = errors.New("the resolver's summary cannot be read")

// readLedger takes a summary without one for a new start.
func readLedger(summary string) (l ledger, _ error) {
	found := ledgerShape.FindStringSubmatch(summary)
	if found == nil {
		return l, nil
	}
	packed := base64.NewDecoder(base64.StdEncoding, bytes.NewBufferString(found[1]))
	if err := json.NewDecoder(io.LimitReader(flate.NewReader(packed), 1<<20)).Decode(&l); l.Version > ledgerVersion {
		return ledger{}, fmt.Errorf("%w, as a newer clawup wrote it: upgrade clawup", errLedger)
	} else if err != nil || l.Version != ledgerVersion {
		return ledger{}, fmt.Errorf("%w, as it is damaged: delete that comment", errLedger)
	}
	return l, nil
}

// hidden is the ledger as an HTML comment that no text in it can close.
func (l ledger) hidden() string {
	l.Version = ledgerVersion
	var packed bytes.Buffer
	// None of these can fail: the level is valid, and all goes to memory.
	packer, _ := flate.NewWriter(&packed, flate.DefaultCompression)
	_ = json.NewEncoder(packer).Encode(l)
	_ = packer.Close()
	return "<!-- ledger:" + base64.StdEncoding.EncodeToString(packed.Bytes()) + " -->"
}

// fit shortens the round's longest replies until the ledger fits its comment.
func (l ledger) fit() {
	for limit := mostReplyBytes; limit > 20; limit = limit * 3 / 4 {
		for i, p := range l.Round.Points {
			l.Round.Points[i].Reply = markdown.Cut(p.Reply, limit)
		}
		if len(l.hidden()) <= mostLedgerBytes {
			return
		}
	}
}
