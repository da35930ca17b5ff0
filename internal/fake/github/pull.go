package github

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// PullOptions describe a new pull request. Only Head is required.
type PullOptions struct {
	Head   string // a branch
	From   *Repo  // the fork that holds Head; nil for the repo itself
	Base   string // default: the default branch
	Author string // default: the fork's owner, or Maintainer. Rights come from Repo.Grant.
	Title  string
	Body   string
	Draft  bool
}

// Pull is a pull request.
//
// Its refs/pull/N/merge is made when it opens, and then only when the API is asked for the pull request:
// after a push to either side it is stale, and after a conflict it stays so.
type Pull struct {
	Number int

	id       int64
	repo     *Repo
	opts     PullOptions
	head     *object
	base     *object // as of the last push to the head, which is what GitHub reports
	created  time.Time
	updated  time.Time // by an event or a comment
	closed   time.Time
	merged   *object
	queued   string // the merge group's ref
	comments []*Comment
	reviewing

	tested    [2]*object // the base and head that mergeable is about
	mergeable bool
	delay     int
}

// OpenPull opens a pull request.
func (r *Repo) OpenPull(opts PullOptions) *Pull {
	defer r.server.write()()
	return r.openPull(opts)
}

// Pulls lists the pull requests, oldest first.
func (r *Repo) Pulls() []*Pull {
	defer r.server.read()()
	return slices.Clone(r.pulls)
}

// Options are those that the pull request has now.
func (p *Pull) Options() PullOptions {
	defer p.repo.server.read()()
	return p.opts
}

func (r *Repo) openPull(opts PullOptions) *Pull {
	if opts.From != nil {
		opts.Author = cmp.Or(opts.Author, opts.From.Owner)
	}
	opts.From, opts.Author = cmp.Or(opts.From, r), cmp.Or(opts.Author, Maintainer)
	opts.Base, opts.Title = cmp.Or(opts.Base, r.DefaultBranch), cmp.Or(opts.Title, opts.Head)
	if opts.From != r && opts.From.parent != r {
		panic(mistake("%s is not a fork of %s", opts.From.FullName, r.FullName))
	}
	p := &Pull{Number: len(r.pulls) + 1, id: r.server.nextID(), repo: r, opts: opts, created: r.server.now(), delay: 1}
	p.catchUp()
	r.pulls = append(r.pulls, p)
	p.testMerge()
	p.raise(pullEvent{Action: "opened"}, opts.Author)
	return p
}

// Head returns the commit at the head of the pull request.
func (p *Pull) Head() string {
	defer p.repo.server.read()()
	return p.head.sha()
}

// Merge merges the pull request with a merge commit, and returns that. One that is queued merges as its group's head.
func (p *Pull) Merge() (string, error) { return p.merge(false) }

// Squash merges the pull request as one commit on the base, and returns that.
func (p *Pull) Squash() (string, error) { return p.merge(true) }

func (p *Pull) merge(squash bool) (string, error) {
	defer p.repo.server.write()()
	r, base := p.repo, p.baseTip()
	commit, err := p.mergeOnto(base)
	if err != nil {
		return "", err
	}
	if squash {
		commit = r.objects.commit(commit.root(), fmt.Sprintf("%s (#%d)", p.opts.Title, p.Number), base)
	} else if group := r.refs[p.queued]; group != nil && slices.Equal(group.parents, commit.parents) {
		commit = group
	}
	return p.land(commit, base), nil
}

func (p *Pull) land(commit, base *object) string {
	p.merged, p.base = commit, base
	p.close()
	return p.repo.push(heads+p.opts.Base, commit)
}

func (p *Pull) mergeOnto(base *object) (*object, error) {
	if !p.open() {
		panic(mistake("pull request %d is closed", p.Number))
	}
	message := fmt.Sprintf("Merge pull request #%d from %s/%s", p.Number, p.opts.From.Owner, p.opts.Head)
	return p.repo.mergeCommit(base, p.head, message)
}

// IsOpen reports whether it is neither closed nor merged.
func (p *Pull) IsOpen() bool {
	defer p.repo.server.read()()
	return p.closed.IsZero()
}

// Close closes the pull request without a merge.
func (p *Pull) Close() {
	defer p.repo.server.write()()
	p.close()
}

func (p *Pull) close() {
	p.closed, p.tested = p.repo.server.now(), [2]*object{}
	delete(p.repo.refs, p.ref("merge"))
	p.raise(pullEvent{Action: "closed"}, Maintainer)
	p.repo.push(p.queued, nil)
}

// Reopen opens a closed pull request again.
func (p *Pull) Reopen() {
	defer p.repo.server.write()()
	if p.merged != nil {
		panic(mistake("pull request %d is merged", p.Number))
	}
	p.closed = time.Time{}
	p.catchUp()
	p.raise(pullEvent{Action: "reopened"}, Maintainer)
}

// Retarget changes the base branch.
func (p *Pull) Retarget(base string) {
	defer p.repo.server.write()()
	changes := &changesJSON{}
	changes.Base.Ref.From, changes.Base.SHA.From = p.opts.Base, p.base.sha()
	p.opts.Base = base
	p.catchUp()
	p.raise(pullEvent{Action: "edited", Changes: changes}, Maintainer)
}

// DelayTestMerge has the next n reads of the pull request answer mergeable: null, and leave the test merge alone.
func (p *Pull) DelayTestMerge(n int) {
	defer p.repo.server.write()()
	p.delay = n
}

// MergeGroup is a commit that the merge queue wants checked.
type MergeGroup struct {
	Ref        string // in full
	Head, Base string // commits
}

// Enqueue adds the pull request to the merge queue, which pushes a branch and asks for checks.
func (p *Pull) Enqueue() (MergeGroup, error) {
	defer p.repo.server.write()()
	base := p.baseTip()
	for _, ahead := range p.repo.pulls {
		if group := p.repo.refs[ahead.queued]; group != nil && ahead != p && ahead.opts.Base == p.opts.Base && holds(group, base) {
			base = group
		}
	}
	commit, err := p.mergeOnto(base)
	if err != nil {
		return MergeGroup{}, err
	}
	p.queued = fmt.Sprintf("%sgh-readonly-queue/%s/pr-%d-%s", heads, p.opts.Base, p.Number, base.id)
	p.repo.push(p.queued, commit)
	p.raiseMergeGroup(commit, base)
	return MergeGroup{Ref: p.queued, Head: commit.sha(), Base: base.sha()}, nil
}

func (p *Pull) open() bool             { return p.closed.IsZero() }
func (p *Pull) ref(kind string) string { return fmt.Sprintf("refs/pull/%d/%s", p.Number, kind) }
func (p *Pull) baseTip() *object       { return p.repo.mustResolve(heads + p.opts.Base) }

func (p *Pull) state() string {
	if p.open() {
		return "open"
	}
	return "closed"
}

func (p *Pull) catchUp() {
	p.head, p.base = p.opts.From.mustResolve(heads+p.opts.Head), p.baseTip()
	p.repo.refs[p.ref("head")] = p.head
}

// follow reacts to a ref of r that has moved, or with nil was deleted.
func (p *Pull) follow(r *Repo, ref string, to *object, by string) {
	isHead := r == p.opts.From && ref == heads+p.opts.Head
	switch {
	case !p.open():
	case to == nil && (isHead || r == p.repo && ref == heads+p.opts.Base):
		p.close()
	case isHead:
		before := p.head
		p.catchUp()
		p.raise(pullEvent{Action: "synchronize", Before: before.sha(), After: to.sha()}, cmp.Or(by, p.opts.Author))
	}
}

func (p *Pull) testMerge() {
	base := p.baseTip()
	commit, err := p.repo.mergeCommit(base, p.head, fmt.Sprintf("Merge %s into %s", p.head.id, base.id))
	p.tested, p.mergeable = [2]*object{base, p.head}, err == nil
	if p.mergeable {
		p.repo.refs[p.ref("merge")] = commit
	}
}

func (r *Repo) pullOf(q *request) *Pull {
	return find(r.pulls, func(p *Pull) bool { return int64(p.Number) == q.number("number") })
}

func (r *Repo) getPull(q *request) response {
	p := r.pullOf(q)
	if p == nil {
		return notFound
	}
	body := p.detailJSON()
	switch {
	case !p.open():
	case p.delay > 0:
		p.delay--
	case p.tested != [2]*object{p.baseTip(), p.head}:
		p.testMerge()
	case p.mergeable:
		body.Mergeable, body.MergeableState = new(true), "clean"
	default:
		body.Mergeable, body.MergeableState = new(false), "dirty"
	}
	return ok(body)
}

func (r *Repo) listPulls(q *request) response {
	state := cmp.Or(q.URL.Query().Get("state"), "open")
	pulls := newestFirst(r.pulls, func(p *Pull) bool {
		return (state == "all" || state == p.state()) && q.wants("base", p.opts.Base) && q.wants("head", p.opts.From.Owner+":"+p.opts.Head)
	})
	if strings.EqualFold(q.URL.Query().Get("direction"), "asc") {
		slices.Reverse(pulls)
	}
	return paged(q, pulls, (*Pull).json)
}

// listPullsOfCommit lists the merged pull request that brought a commit, and for one that is not on the default
// branch the open ones that hold it.
func (r *Repo) listPullsOfCommit(q *request) response {
	commit := r.resolve(q.PathValue("ref"))
	if commit == nil {
		return invalid("No commit found for SHA: %s", q.PathValue("ref"))
	}
	landed := r.ref("HEAD") != nil && holds(r.ref("HEAD"), commit)
	return paged(q, newestFirst(r.pulls, func(p *Pull) bool {
		counts := p.merged != nil || p.open() && !landed
		return (p.merged != nil && holds(p.merged, commit) || counts && holds(p.head, commit)) && !holds(p.base, commit)
	}), (*Pull).json)
}
