// Package file is a folder of Markdown files, in a GitHub repo or on this computer, as a tracker.
//
// A ticket is a file NAME.md directly in the folder that starts with front matter. NAME is its ID and its key,
// so to rename a file is to make another ticket. Every key may be left out, and others are kept unless they look like a slip:
//
//	---
//	title: Fix the cart
//	state: In Progress
//	priority: high
//	labels: [bug, "agent:eng"]
//	assignee: ada
//	parent: checkout
//	blockedBy: [prices]
//	---
//
//	The description.
//
//	## Comment by ada
//
//	@eng mind the discounts.
//
// Whatever is in the folder was put there by a writer, so every author may write, and names are only what the file says.
// An assignee that is an agent's name assigns as its label does. The key clawup holds the marks of the ticket's last 20 writes.
//
// On GitHub each write is one commit straight to the branch, so no rule may keep clawup from pushing to it. If that is the fleet repo's
// default branch, each also raises a push event, with nothing to deploy: nothing outside the folder is written, and nothing in an identity.
package file

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/clawup/clawup/internal/problem"
	"github.com/clawup/clawup/internal/source"
	"github.com/clawup/clawup/internal/tracker"
)

// store is where the folder is kept.
type store interface {
	tip(context.Context) (*snapshot, error)
	// at fails for a version that it no longer knows.
	at(version string) (*snapshot, error)
	// write fails if the file is no longer as in the snapshot.
	write(ctx context.Context, s *snapshot, name, text string) error
	// blame explains a failed write after which nothing has changed.
	blame(error) error
	url(name string) string
}

// files takes names from the top of the repo.
type files interface {
	Lstat(name string) (fs.FileInfo, error)
	ReadFile(name string) ([]byte, error)
	Digest(name string) (string, bool)
}

// folder is a clean path from the top of the repo.
type folder string

func folderNamed(name string) (folder, error) {
	name = path.Clean(name)
	if !fs.ValidPath(name) || strings.Contains("/"+name, "/.") || strings.Contains(name, `\`) {
		return "", tracker.Refuse("tickets need a folder of their own in the repo that is not hidden, such as tasks")
	}
	return folder(name), nil
}

func (f folder) path(id string) string {
	if ext := path.Ext(id); ext != ".md" && strings.EqualFold(ext, ".md") {
		return string(f) + "/" + id
	}
	return string(f) + "/" + id + ".md"
}

// check refuses a folder that is reached through a link, or in whose place a write would put one.
func (f folder) check(in files) error {
	for dir := string(f); dir != "."; dir = path.Dir(dir) {
		if info, err := in.Lstat(dir); err == nil && !info.IsDir() {
			return tracker.Refuse("%s is a file, a link or a submodule: give the tickets a folder", dir)
		}
	}
	return nil
}

// idOf is false for what is hidden, as an editor's own files are, or is not a plain file that ends in .md.
// In another letter case that ending stays in the id, so that the id still names the file.
func idOf(e fs.DirEntry) (string, bool) {
	return strings.TrimSuffix(e.Name(), ".md"), strings.EqualFold(path.Ext(e.Name()), ".md") && !strings.HasPrefix(e.Name(), ".") && e.Type().IsRegular()
}

type board struct {
	store
	folder
	agents  tracker.Users // by their own names
	writing sync.Mutex    // writes side by side would only make each other start again
}

func newBoard(s store, f folder, agents []string) tracker.Tracker {
	b := &board{store: s, folder: f, agents: tracker.Users{}}
	for _, name := range agents {
		b.agents[name] = name
	}
	return tracker.Checked(b)
}

// Lockouts are none, since no agent has a credential.
func (*board) Lockouts(context.Context, bool) (map[string]error, error) { return nil, nil }

// agentIn returns the agent that the page's assignee names, or "".
func (b *board) agentIn(p *page) string {
	return b.agents[strings.ToLower(strings.TrimPrefix(p.fields.Assignee, "@"))]
}

func (b *board) ticket(id string, p *page) tracker.Ticket {
	t := p.ticket(id, b.url(b.path(id)))
	if agent := b.agentIn(p); agent != "" {
		t.Assignee = tracker.Assignee{Agent: agent}
	}
	return t
}

// snapshot is the folder at one moment.
type snapshot struct {
	folder
	version string
	tree    files
	ids     []string // sorted
}

// load is parse for one of the snapshot's ids.
func (s *snapshot) load(id string, problems *problem.List) (*page, error) {
	data, err := s.tree.ReadFile(s.path(id))
	if errors.Is(err, source.ErrTooLarge) {
		problems.Errorf(problem.Start(s.path(id)), "this file is too large for a ticket")
		return nil, nil
	} else if errors.Is(err, fs.ErrPermission) {
		problems.Errorf(problem.Start(s.path(id)), "clawup may not read this file")
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return parse(s.path(id), data, problems), nil
}

// find only ever picks from the folder's listing, so no name can lead out of it.
func (s *snapshot) find(ticket string) (string, *page, error) {
	i, exact := slices.BinarySearch(s.ids, ticket)
	if !exact {
		i = slices.IndexFunc(s.ids, func(id string) bool { return strings.EqualFold(id, ticket) || strings.EqualFold(id, ticket+".md") })
	}
	if i < 0 {
		return "", nil, tracker.ErrNotFound
	}
	var problems problem.List
	p, err := s.load(s.ids[i], &problems)
	if problems.Failed() {
		err = tracker.Refuse("%w", problems.Err())
	} else if err == nil && p == nil {
		err = tracker.ErrNotFound
	}
	return s.ids[i], p, err
}

// List has a version of the folder for a cursor, and lists all if the store no longer knows that.
func (b *board) List(ctx context.Context, cursor string) (changes tracker.Changes, _ error) {
	s, err := b.tip(ctx)
	if changes.Cursor = cursor; err != nil || s.version == cursor {
		return changes, err
	}
	ids := s.ids
	changes.Silent = map[string]bool{}
	old, err := b.at(cursor)
	if changes.Cursor, changes.Whole = s.version, err != nil; !changes.Whole {
		ids = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.ids, old.ids)))), func(id string) bool {
			before, _ := old.tree.Digest(b.path(id))
			after, _ := s.tree.Digest(b.path(id))
			return before == after
		})
	}
	for _, id := range ids {
		var p *page
		faults := len(changes.Problems)
		if _, here := slices.BinarySearch(s.ids, id); here {
			if p, err = s.load(id, &changes.Problems); err != nil {
				return changes, err
			}
		}
		if p == nil && !changes.Whole && len(changes.Problems) == faults {
			changes.Gone = append(changes.Gone, id)
		} else if p != nil {
			if t := b.ticket(id, p); !changes.Whole || !t.State.Type.Closed() {
				changes.Tickets, changes.Silent[id] = append(changes.Tickets, t), p.comments == ""
			}
		}
	}
	return changes, nil
}

func (b *board) Read(ctx context.Context, ticket string) (thread tracker.Thread, _ error) {
	s, err := b.tip(ctx)
	if err != nil {
		return thread, err
	}
	id, p, err := s.find(ticket)
	if err != nil {
		return thread, err
	}
	thread = tracker.Thread{Ticket: b.ticket(id, p), Parent: p.fields.Parent, Comments: p.thread()}
	for _, name := range p.fields.BlockedBy {
		// A misspelt name must not let the work start.
		ref := tracker.Ref{ID: name, Key: name, State: tracker.StateNamed("Missing or unreadable")}
		if id, blocker, err := s.find(name); err == nil {
			ref = blocker.ticket(id, "").Ref
		}
		thread.BlockedBy = append(thread.BlockedBy, ref)
	}
	return thread, nil
}
