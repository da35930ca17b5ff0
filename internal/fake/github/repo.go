package github

import (
	"cmp"
	"maps"
	"net/http"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	heads = "refs/heads/"
	tags  = "refs/tags/"
)

// RepoOptions may be left zero.
type RepoOptions struct {
	Private       bool
	DefaultBranch string // default: main
	NotInstalled  bool   // the App is not installed on it
}

// Repo is a repository. The repos of one owner share an installation.
type Repo struct {
	ID, InstallationID                   int64
	Owner, Name, FullName, DefaultBranch string
	CloneURL                             string

	server      *Server
	private     bool
	parent      *Repo
	objects     *objects
	refs        map[string]*object
	protected   map[string]bool
	rights      map[string]Permission
	pulls       []*Pull
	checkRuns   []*CheckRun
	deployments []*Deployment
	activity    []*activityJSON
}

// NewRepo makes an empty repo named owner/name.
func (s *Server) NewRepo(fullName string, opts RepoOptions) *Repo {
	defer s.write()()
	return s.newRepo(fullName, opts)
}

func (s *Server) newRepo(fullName string, opts RepoOptions) *Repo {
	owner, name, found := strings.Cut(fullName, "/")
	if !found || s.repoNamed(fullName) != nil {
		panic(mistake("%q is not a free owner/name", fullName))
	}
	r := &Repo{
		ID: s.nextID(), Owner: owner, Name: name, FullName: fullName,
		DefaultBranch: cmp.Or(opts.DefaultBranch, "main"),
		CloneURL:      s.URL + "/" + fullName + ".git",
		server:        s,
		private:       opts.Private,
		objects:       &objects{byID: map[plumbing.Hash]*object{}},
		refs:          map[string]*object{},
		protected:     map[string]bool{},
		rights:        map[string]Permission{Maintainer: Admin, owner: Admin},
	}
	if !opts.NotInstalled {
		s.installations[owner] = cmp.Or(s.installations[owner], s.nextID())
		r.InstallationID = s.installations[owner]
	}
	s.repos[strings.ToLower(fullName)] = r
	return r
}

func (s *Server) repoNamed(fullName string) *Repo { return s.repos[strings.ToLower(fullName)] }

// Fork copies the repo's branches and tags to a user, who has not installed the App.
func (r *Repo) Fork(user string) *Repo {
	defer r.server.write()()
	fork := r.server.newRepo(user+"/"+r.Name, RepoOptions{Private: r.private, DefaultBranch: r.DefaultBranch, NotInstalled: true})
	fork.parent, fork.objects, fork.refs = r, r.objects, maps.Clone(r.refs)
	maps.DeleteFunc(fork.refs, func(name string, _ *object) bool { return strings.HasPrefix(name, "refs/pull/") })
	return fork
}

// Commit adds a commit to a branch, and returns its id. A new branch starts at the default one.
func (r *Repo) Commit(branch, message string, files Files) string {
	defer r.server.write()()
	tip := cmp.Or(r.refs[heads+branch], r.ref("HEAD"))
	if tip == nil {
		return r.push(heads+branch, r.objects.commit(r.objects.edit(entry{}, files), message))
	}
	return r.push(heads+branch, r.objects.commit(r.objects.edit(tip.root(), files), message, tip))
}

// Amend force-pushes a commit in place of the branch's last, with these changes on top of that one's.
func (r *Repo) Amend(branch, message string, files Files) string {
	defer r.server.write()()
	tip := r.mustResolve(heads + branch)
	return r.push(heads+branch, r.objects.commit(r.objects.edit(tip.root(), files), message, tip.parents...))
}

// ForcePush points a branch, new or not, at a branch, tag or commit.
func (r *Repo) ForcePush(branch, rev string) {
	defer r.server.write()()
	r.push(heads+branch, r.mustResolve(rev))
}

// MergeInto merges a branch, tag or commit into a branch with a merge commit, and returns its id.
func (r *Repo) MergeInto(branch, rev string) (string, error) {
	defer r.server.write()()
	return r.mergeInto(branch, rev)
}

func (r *Repo) mergeInto(branch, rev string) (string, error) {
	commit, err := r.mergeCommit(r.mustResolve(heads+branch), r.mustResolve(rev), "Merge "+rev+" into "+branch)
	if err != nil {
		return "", err
	}
	return r.push(heads+branch, commit), nil
}

func (r *Repo) mergeCommit(base, head *object, message string) (*object, error) {
	root, err := r.objects.merge(base, head)
	if err != nil {
		return nil, err
	}
	return r.objects.commit(root, message, base, head), nil
}

// DeleteBranch deletes a branch, and closes the open pull requests from and to it.
func (r *Repo) DeleteBranch(branch string) {
	defer r.server.write()()
	r.mustResolve(heads + branch)
	r.push(heads+branch, nil)
}

// Tag makes or moves a lightweight tag.
func (r *Repo) Tag(name, rev string) {
	defer r.server.write()()
	r.push(tags+name, r.mustResolve(rev))
}

// AnnotatedTag makes or moves a tag that is an object of its own.
func (r *Repo) AnnotatedTag(name, rev string) {
	defer r.server.write()()
	r.push(tags+name, r.objects.tag(name, r.mustResolve(rev)))
}

// Tip returns the commit of a branch, a tag or a full ref, or "" if there is none.
func (r *Repo) Tip(rev string) string {
	defer r.server.read()()
	if commit := r.resolve(rev); commit != nil {
		return commit.sha()
	}
	return ""
}

// Files returns all that a branch, tag or commit holds.
func (r *Repo) Files(rev string) Files {
	defer r.server.read()()
	files := Files{}
	r.mustResolve(rev).root().collect("", files)
	return files
}

// Protect has the API call a branch protected.
func (r *Repo) Protect(branch string) {
	defer r.server.write()()
	r.protected[branch] = true
}

// push moves a ref, or with nil deletes it, and does all that follows from that.
func (r *Repo) push(ref string, to *object) string { return r.pushAs("", ref, to) }

// pushAs takes "" for a push that names nobody: the maintainer's, or for a pull request its author's.
func (r *Repo) pushAs(user, ref string, to *object) string {
	from := r.refs[ref]
	if from == to {
		return to.sha()
	}
	r.refs[ref] = to
	if to == nil {
		delete(r.refs, ref)
	}
	r.activity = append(r.activity, &activityJSON{ref, from.sha(), to.sha(), r.server.now()})
	r.raisePush(ref, from, to, cmp.Or(user, Maintainer))
	for _, p := range cmp.Or(r.parent, r).pulls {
		p.follow(r, ref, to, user)
	}
	if r.parent != nil {
		for _, p := range r.pulls {
			p.follow(r, ref, to, user)
		}
	}
	return to.sha()
}

func (r *Repo) ref(name string) *object {
	if name == "HEAD" {
		name = heads + r.DefaultBranch
	}
	return r.refs[name]
}

// resolve returns a commit, or nil.
func (r *Repo) resolve(rev string) *object {
	if o := cmp.Or(r.ref(rev), r.refs["refs/"+rev], r.refs[heads+rev], r.refs[tags+rev]); o != nil {
		return o.peeled()
	}
	return r.commitByID(rev)
}

func (r *Repo) commitByID(sha string) *object {
	if o := r.objects.byID[plumbing.NewHash(sha)]; plumbing.IsHash(sha) && o != nil && o.kind == plumbing.CommitObject {
		return o
	}
	return nil
}

func (r *Repo) mustResolve(rev string) *object {
	commit := r.resolve(rev)
	if commit == nil {
		panic(mistake("%s has no %q", r.FullName, rev))
	}
	return commit
}

func (r *Repo) get(q *request) response {
	type permissions struct {
		Admin    bool `json:"admin"`
		Maintain bool `json:"maintain"`
		Push     bool `json:"push"`
		Triage   bool `json:"triage"`
		Pull     bool `json:"pull"`
	}
	body := struct {
		repoJSON
		Permissions *permissions `json:"permissions,omitempty"`
	}{repoJSON: r.json()}
	if q.token != nil {
		// These are a user's rights, and an installation is no user.
		body.Permissions = &permissions{}
		if right := r.rightOf(q.token.user); q.token.installation == 0 {
			body.Permissions = &permissions{right == Admin, right == Admin, right.allows(Write), right.allows(Write), true}
		}
	}
	return ok(body)
}

func (r *Repo) getPermission(q *request) response {
	if q.token == nil {
		return needsToken
	}
	user := q.PathValue("user")
	return ok(struct {
		Permission Permission `json:"permission"`
		User       userJSON   `json:"user"`
	}{r.rightOf(user), r.server.userJSON(user)})
}

type objectJSON struct {
	SHA  string `json:"sha"`
	Type string `json:"type,omitempty"`
}

func (r *Repo) getBranch(q *request) response {
	name := q.PathValue("branch")
	tip := r.refs[heads+name]
	if tip == nil {
		return refuse(http.StatusNotFound, "Branch not found")
	}
	type classic struct {
		Enabled bool `json:"enabled"`
	}
	return ok(struct {
		Name       string     `json:"name"`
		Commit     objectJSON `json:"commit"`
		Protected  bool       `json:"protected"` // by any rule of a ruleset too
		Protection classic    `json:"protection"`
	}{name, objectJSON{SHA: tip.sha()}, r.protected[name] || len(r.rulesOf(name)) > 0, classic{r.protected[name]}})
}

func (r *Repo) getRef(q *request) response {
	name := "refs/" + q.PathValue("ref")
	o := r.refs[name]
	if o == nil {
		return notFound
	}
	return ok(struct {
		Ref    string     `json:"ref"`
		Object objectJSON `json:"object"`
	}{name, objectJSON{o.sha(), o.kind.String()}})
}
