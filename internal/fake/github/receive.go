package github

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
)

// servePush answers both requests of a push.
func (r *Repo) servePush(w *recording, q *http.Request, t *token) {
	if r.offerPush(w, t); w.status != http.StatusOK {
		return
	}
	out := packets{&w.body}
	if q.Method == http.MethodGet {
		out.Truncate(out.Len() - len(pktline.FlushPkt))
		r.advertisePush(out)
		return
	}
	out.Reset()
	w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
	updates, received, err := readPush(q.Body)
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case len(updates) > 0: // before a large push, Git sends an empty one
		out.line("unpack ok")
		for _, u := range updates {
			if err := r.receive(u, received, t); err != nil {
				out.line("ng %s %v", u.ref, err)
			} else {
				out.line("ok %s", u.ref)
			}
		}
		out.flush()
	}
}

func (r *Repo) advertisePush(out packets) {
	capabilities := "\x00report-status delete-refs ofs-delta no-thin"
	for _, name := range r.refNames([]string{heads, tags}) {
		out.line("%s %s%s", r.refs[name].id, name, capabilities)
		capabilities = ""
	}
	if capabilities != "" {
		out.line("%s capabilities^{}%s", plumbing.ZeroHash, capabilities)
	}
	out.flush()
}

type refUpdate struct{ from, to, ref string }

func readPush(body io.Reader) (updates []refUpdate, received *memory.Storage, err error) {
	in := bufio.NewReader(body)
	lines := pktline.NewScanner(in)
	for lines.Scan() && len(lines.Bytes()) > 0 {
		line, _, _ := strings.Cut(string(lines.Bytes()), "\x00")
		if words := strings.Fields(line); len(words) == 3 {
			updates = append(updates, refUpdate{words[0], words[1], words[2]})
		} else if !strings.HasPrefix(line, "shallow ") {
			return nil, nil, fmt.Errorf("bad command %.100q", line)
		}
	}
	received = memory.NewStorage()
	if _, none := in.Peek(1); lines.Err() == nil && none == nil { // a deletion has no pack
		err = packfile.UpdateObjectStorage(received, in)
	}
	return updates, received, cmp.Or(lines.Err(), err)
}

// Pushed is the text of the refs and objects that a call has pushed, whether or not they were taken.
func (c Call) Pushed() string {
	if !strings.HasSuffix(c.Path, "/git-receive-pack") {
		return ""
	}
	updates, received, _ := readPush(strings.NewReader(c.Body)) // of a broken push, what can be read
	var text strings.Builder
	fmt.Fprintln(&text, updates)
	if received != nil {
		for _, o := range received.Objects {
			content, _ := o.Reader() // from memory
			_, _ = io.Copy(&text, content)
		}
	}
	return text.String()
}

// receive moves one ref, unless GitHub would refuse. Whether that takes force is for the client to say.
func (r *Repo) receive(u refUpdate, received *memory.Storage, t *token) error {
	var to *object
	if id := plumbing.NewHash(u.to); !id.IsZero() {
		var err error
		if to, err = r.objects.take(id, received); err != nil {
			return fmt.Errorf("missing necessary objects: %w", err)
		}
	}
	branch, isBranch := strings.CutPrefix(u.ref, heads)
	switch {
	case !isBranch && !strings.HasPrefix(u.ref, tags):
		return errors.New("deny updating a hidden ref")
	case r.refs[u.ref].sha() != u.from:
		return fmt.Errorf("cannot lock ref '%s': is at %s but expected %s", u.ref, r.refs[u.ref].sha(), u.from)
	case isBranch && r.protected[branch]:
		return errors.New("protected branch hook declined")
	case to == nil && branch == r.DefaultBranch:
		return errors.New("refusing to delete the current branch")
	case to != nil && to.peeled().kind != plumbing.CommitObject:
		return errors.New("not a commit")
	case to != nil && t.installation != 0 && r.changesWorkflows(to.peeled()):
		return errors.New("refusing to allow a GitHub App to create or update workflow files without `workflows` permission")
	}
	r.pushAs(t.user, u.ref, to)
	return nil
}

// changesWorkflows reports whether a commit that the repo lacks has other workflows than each of its parents.
func (r *Repo) changesWorkflows(tip *object) bool {
	workflows := func(commit *object) entry { return commit.root().children()[".github"].children()["workflows"] }
	var known []*object
	for _, o := range r.refs {
		known = append(known, o.peeled())
	}
	for _, commit := range missing([]*object{tip}, known) {
		same := len(commit.parents) == 0 && workflows(commit).object == nil
		for _, parent := range commit.parents {
			same = same || workflows(parent) == workflows(commit)
		}
		if !same {
			return true
		}
	}
	return false
}

// take adds a pushed object, and first all that it points at.
func (s *objects) take(id plumbing.Hash, received *memory.Storage) (*object, error) {
	if known := s.byID[id]; known != nil {
		return known, nil
	}
	encoded, err := received.EncodedObject(plumbing.AnyObject, id)
	if err != nil {
		return nil, err
	}
	decoded, err := gitobject.DecodeObject(received, encoded)
	if err != nil {
		return nil, err
	}
	o := &object{kind: encoded.Type()}
	reader, _ := encoded.Reader()  // from memory
	o.data, _ = io.ReadAll(reader) // likewise
	part := func(id plumbing.Hash) *object {
		found, failure := s.take(id, received)
		err = cmp.Or(err, failure)
		return found
	}
	switch d := decoded.(type) {
	case *gitobject.Tag:
		o.target = part(d.Target)
	case *gitobject.Tree:
		o.entries = map[string]entry{}
		for _, e := range d.Entries {
			if e.Mode == filemode.Submodule {
				o.entries[e.Name] = entry{e.Mode, &object{id: e.Hash}}
			} else {
				o.entries[e.Name] = entry{e.Mode, part(e.Hash)}
			}
		}
	case *gitobject.Commit:
		o.tree, o.message = part(d.TreeHash), strings.TrimSpace(d.Message)
		for _, parent := range d.ParentHashes {
			o.parents = append(o.parents, part(parent))
		}
		s.lastTime++ // the commit's own time may be earlier than its parent's
		o.when = s.lastTime
	}
	if err != nil {
		return nil, err
	}
	return s.add(o), nil
}
