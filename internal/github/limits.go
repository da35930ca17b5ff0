package github

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/clawup/clawup/internal/nap"
)

const (
	longestPause = 10 * time.Second // a longer wait would hold a worker, so the caller gets a RateLimitError
	// GitHub takes 80 writes a minute. After this many at once, they go one a second.
	writeBurst = 20
	// A write's wait counts towards its timeout. One that is cut off on its way may or may not have happened.
	longestLine  = requestTimeout - 15*time.Second
	postsPerHour = 500
	// A secondary limit that names no time is waited out for a minute, and for twice as long each time that it comes back.
	firstPenalty, longestPenalty = time.Minute, 16 * time.Minute
)

var (
	// postPath is where a POST makes what people read and are notified of.
	postPath = regexp.MustCompile(`/(issues|pulls|comments|reviews|replies)$`)
	// GitHub has more than one limit on new content, and some of them answer as if the input were bad.
	tooQuick = regexp.MustCompile(`"code":\s*"abuse"|was submitted too quickly|abuse detection`)
)

// RateLimitError means that GitHub takes no more calls for a while.
type RateLimitError struct{ Until time.Time }

func (e *RateLimitError) Error() string {
	return fmt.Sprintf("GitHub's rate limit is used up until %s", e.Until.UTC().Format("15:04:05 MST"))
}

// limits is what is known of one account's rate limits.
type limits struct {
	mu          sync.Mutex
	pausedUntil time.Time
	graphUntil  time.Time // GraphQL has a budget of its own, whose end stops no other call
	penalty     time.Duration
	writes      *rate.Limiter // nil until GitHub shows that it has limits, which an Enterprise Server need not
	posts       []time.Time   // those of the last hour, oldest first
}

// account is whom GitHub counts calls against: an installation, whatever the token's repo, or else the App itself.
type account struct {
	app          *App
	installation int64
}

var accounts sync.Map // of *limits

func limitsOf(tokens tokenSource) *limits {
	var key account
	switch t := tokens.(type) {
	case *installationTokens:
		key = account{t.app, t.grant.installation}
	case appTokens:
		key = account{app: t.App}
	default:
		return new(limits)
	}
	kept, _ := accounts.LoadOrStore(key, new(limits))
	return kept.(*limits)
}

// wait returns when the request may be sent.
func (l *limits) wait(req *http.Request, atLeast time.Duration) error {
	wait, err := l.reserve(req, atLeast)
	if err != nil {
		return err
	}
	if !nap.For(req.Context(), wait) {
		return req.Context().Err()
	}
	return nil
}

// reserve counts the request against the limits, unless it has to be put off.
func (l *limits) reserve(req *http.Request, atLeast time.Duration) (time.Duration, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	until, isGraph := l.pausedUntil, strings.HasSuffix(req.URL.Path, "/graphql")
	if isGraph && l.graphUntil.After(until) {
		until = l.graphUntil
	}
	wait := max(until.Sub(now), atLeast)
	if wait > longestPause {
		return 0, &RateLimitError{until}
	}
	// A GraphQL query is a POST too.
	if l.writes == nil || req.Method == http.MethodGet || isGraph {
		return wait, nil
	}
	// GitHub's own refusal would pause every call, and so the applies too.
	isPost := req.Method == http.MethodPost && postPath.MatchString(req.URL.Path)
	l.posts = slices.DeleteFunc(l.posts, func(at time.Time) bool { return now.Sub(at) >= time.Hour })
	if isPost && len(l.posts) >= postsPerHour {
		return 0, &RateLimitError{l.posts[0].Add(time.Hour)}
	}
	turn := l.writes.ReserveN(now, 1)
	if wait += turn.DelayFrom(now); wait > longestLine {
		turn.CancelAt(now)
		return 0, &RateLimitError{now.Add(wait)}
	}
	if isPost {
		l.posts = append(l.posts, now.Add(wait))
	}
	return wait, nil
}

// note learns from an answer, and returns an error if that is a refusal for a rate limit.
func (l *limits) note(resp *http.Response) *RateLimitError {
	until, limited := limitedUntil(resp)
	_, told := toldUntil(resp)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writes == nil && resp.Header.Get("X-RateLimit-Limit") != "" {
		l.writes = rate.NewLimiter(1, writeBurst)
	}
	reset, spent := spentUntil(resp)
	if spent && resp.Header.Get("X-RateLimit-Resource") == "graphql" && resp.Header.Get("Retry-After") == "" {
		if l.graphUntil = reset; limited {
			return &RateLimitError{reset}
		}
		return nil
	}
	switch paused := time.Now().Before(l.pausedUntil); {
	case paused: // this call was under way when another met the limit
	case limited && !told:
		l.penalty = min(max(2*l.penalty, firstPenalty), longestPenalty)
		until = time.Now().Add(l.penalty)
	case time.Since(l.pausedUntil) > longestPenalty: // reads can pass while writes are still refused
		l.penalty = 0
	}
	if spent && !limited {
		until = reset // this was the last call that GitHub takes
	}
	if until.After(l.pausedUntil) {
		l.pausedUntil = until
	}
	if limited {
		return &RateLimitError{l.pausedUntil}
	}
	return nil
}

func (l *limits) pause(until time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if until.After(l.pausedUntil) {
		l.pausedUntil = until
	}
}

// limitedUntil follows GitHub's order: Retry-After, then the reset of a spent primary limit, then one minute.
func limitedUntil(resp *http.Response) (time.Time, bool) {
	badInput := resp.StatusCode == http.StatusUnprocessableEntity
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests && !badInput {
		return time.Time{}, false
	}
	if until, told := toldUntil(resp); told && !badInput {
		return until, true
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // what could be read is all there is to go by
	resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
	if resp.StatusCode == http.StatusTooManyRequests || tooQuick.Match(body) || !badInput && bytes.Contains(body, []byte("rate limit")) {
		return time.Now().Add(firstPenalty), true
	}
	return time.Time{}, false
}

func toldUntil(resp *http.Response) (time.Time, bool) {
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		return time.Now().Add(time.Duration(seconds) * time.Second), true
	}
	return spentUntil(resp)
}

// spentUntil counts from GitHub's clock, since this machine's may be ahead.
func spentUntil(resp *http.Response) (time.Time, bool) {
	reset, err := strconv.ParseInt(resp.Header.Get("X-RateLimit-Reset"), 10, 64)
	if err != nil || resp.Header.Get("X-RateLimit-Remaining") != "0" {
		return time.Time{}, false
	}
	now, err := http.ParseTime(resp.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return time.Now().Add(max(time.Unix(reset, 0).Sub(now), 0) + time.Second), true
}
