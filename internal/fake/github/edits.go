package github

import (
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

func (s *Server) routeEdits() {
	s.forRepo("POST", "/issues/comments/{id}/reactions", "pull_requests", Write, (*Repo).react)
	s.forRepo("POST", "/pulls", "pull_requests", Write, (*Repo).createPull)
	s.forRepo("POST", "/git/blobs", "contents", Write, (*Repo).createBlob)
	s.forRepo("POST", "/git/trees", "contents", Write, (*Repo).createTree)
	s.forRepo("POST", "/git/commits", "contents", Write, (*Repo).createCommit)
	s.forRepo("POST", "/git/refs", "contents", Write, (*Repo).createRef)
	s.forRepo("PATCH", "/git/refs/{ref...}", "contents", Write, (*Repo).updateRef)
}

func (r *Repo) objectOf(kind plumbing.ObjectType, sha string) *object {
	if o := r.objects.byID[plumbing.NewHash(sha)]; o != nil && o.kind == kind {
		return o
	}
	return nil
}

func (r *Repo) createBlob(q *request) response {
	var in struct{ Content, Encoding string }
	if !q.decode(&in) {
		return badJSON
	}
	if in.Encoding == "base64" {
		data, err := base64.StdEncoding.DecodeString(in.Content)
		if err != nil {
			return invalid("Content is not valid Base64")
		}
		in.Content = string(data)
	}
	return created(objectJSON{SHA: r.objects.blob(in.Content).sha()})
}

func (r *Repo) createTree(q *request) response {
	var in struct {
		Base string `json:"base_tree"`
		Tree []struct {
			Path, Mode string
			SHA        *string // null deletes
		}
	}
	if !q.decode(&in) {
		return badJSON
	}
	base := entry{filemode.Dir, r.objectOf(plumbing.TreeObject, in.Base)}
	if base.object == nil && in.Base != "" {
		return invalid("base_tree is not a valid tree oid")
	}
	held, files := Files{}, Files{}
	base.collect("", held)
	for _, e := range in.Tree {
		mode, err := filemode.New(e.Mode)
		_, exists := held[e.Path]
		switch {
		case err != nil || !mode.IsFile():
			return invalid("Must supply a valid tree.mode")
		case strings.HasPrefix(e.Path, ".github/workflows/") && q.token.installation != 0 && !q.token.rightTo(r, "workflows").allows(Write):
			return notForApps
		case e.SHA == nil && !exists:
			return invalid("GitRPC::BadObjectState")
		case e.SHA == nil:
			files[e.Path] = Deleted()
		case r.objectOf(plumbing.BlobObject, *e.SHA) == nil:
			return invalid("tree.sha %s is not a valid blob", *e.SHA)
		default:
			files[e.Path] = entry{mode, r.objectOf(plumbing.BlobObject, *e.SHA)}.file()
		}
	}
	return created(objectJSON{SHA: r.objects.edit(base, files).sha()})
}

func (r *Repo) createCommit(q *request) response {
	var in struct {
		Message, Tree string
		Parents       []string
	}
	if !q.decode(&in) {
		return badJSON
	}
	tree := r.objectOf(plumbing.TreeObject, in.Tree)
	if tree == nil {
		return invalid("Tree SHA does not exist")
	}
	var parents []*object
	for _, sha := range in.Parents {
		if parents = append(parents, r.commitByID(sha)); r.commitByID(sha) == nil {
			return invalid("Parent SHA does not exist or is not a commit object")
		}
	}
	return created(objectJSON{SHA: r.objects.commit(entry{filemode.Dir, tree}, in.Message, parents...).sha()})
}

type refInput struct {
	Ref   string `json:"ref"`
	SHA   string `json:"sha"`
	Force bool   `json:"force,omitempty"`
}

func (r *Repo) createRef(q *request) response {
	var in refInput
	switch {
	case !q.decode(&in):
		return badJSON
	case !strings.HasPrefix(in.Ref, "refs/") || r.commitByID(in.SHA) == nil:
		return invalid("Object does not exist")
	case r.refs[in.Ref] != nil:
		return invalid("Reference already exists")
	}
	r.pushAs(q.token.user, in.Ref, r.commitByID(in.SHA))
	return created(in)
}

func (r *Repo) updateRef(q *request) response {
	var in refInput
	name := "refs/" + q.PathValue("ref")
	switch {
	case !q.decode(&in):
		return badJSON
	case r.refs[name] == nil || r.commitByID(in.SHA) == nil:
		return invalid("Reference does not exist")
	case !in.Force && !holds(r.commitByID(in.SHA), r.refs[name]):
		return invalid("Update is not a fast forward")
	}
	r.pushAs(q.token.user, name, r.commitByID(in.SHA))
	return ok(in)
}

func (r *Repo) createPull(q *request) response {
	var in struct {
		Title, Body, Head, Base string
		Draft                   bool
	}
	switch {
	case !q.decode(&in):
		return badJSON
	case in.Title == "" || len(in.Body) > maxCommentLength || r.refs[heads+in.Head] == nil || r.refs[heads+in.Base] == nil:
		return refuse(http.StatusUnprocessableEntity, "Validation Failed")
	case find(r.pulls, func(p *Pull) bool { return p.open() && p.opts.From == r && p.opts.Head == in.Head }) != nil:
		return invalid("A pull request already exists for %s:%s.", r.Owner, in.Head)
	}
	return created(r.openPull(PullOptions{Head: in.Head, Base: in.Base, Author: q.token.user, Title: in.Title, Body: in.Body, Draft: in.Draft}).detailJSON())
}
