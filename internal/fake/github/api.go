// Package github is a stand-in for GitHub.
package github

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"time"
)

var errUnbuilt = errors.ErrUnsupported

// Server serves Git and the REST API. Methods that play people panic on a mistake in the script, such as an unknown branch.
type Server struct {
	URL           string // for both GITHUB_SERVER_URL and GITHUB_API_URL
	AppID         int64
	AppSlug       string // the App comments as AppSlug + "[bot]"
	WebhookSecret string
}

// Start serves a new stand-in on a loopback port.
func Start() (*Server, error) { return nil, errUnbuilt }

// New returns a stand-in that the caller serves at url.
func New(url string) *Server                                       { return &Server{} }
func (s *Server) Close()                                           {}
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {}

// PrivateKey returns the App's key as PEM.
func (s *Server) PrivateKey() []byte { return nil }

// Advance moves the clock by which installation tokens expire.
func (s *Server) Advance(d time.Duration) {}

// Wait returns once done does, which it asks again after every change and call.
func (s *Server) Wait(ctx context.Context, done func() bool) error { return errUnbuilt }

// Call is one request.
type Call struct {
	Method, Path string // Path has no /api/v3 and no query
	Query        string
	Git          bool
	Body         string // of a REST call
	Token        string
	Status       int // 0 until answered
	Start, End   time.Time
}

// Fault spoils the calls that it matches.
type Fault struct {
	Method string          // "" for any
	Path   string          // a regular expression, found anywhere in Call.Path
	Match  func(Call) bool // optional
	Times  int             // 0 for every call until Clear
	Status int             // answer this and do nothing
	Header http.Header     // with Status
	Stall  bool            // wait for Clear before acting
	// StallReply acts at once, and keeps the reply until Clear.
	StallReply bool
	Drop       bool // act, then close the connection with no reply
}

// Injected is a Fault in force.
type Injected struct{}

func (i *Injected) Hit() <-chan struct{} { return nil }
func (i *Injected) Clear()               {}

func (s *Server) Inject(f Fault) *Injected   { return nil }
func (s *Server) SetLatency(d time.Duration) {}
func (s *Server) Calls() []Call              { return nil }
func (s *Server) ResetCalls()                {}

// Delivery is one webhook.
type Delivery struct {
	ID, Event, Action string
	Body              []byte
}

// SendWebhooksTo has each webhook posted to url before the method that caused it returns. With "" they are lost.
func (s *Server) SendWebhooksTo(url string) {}

// Hold keeps webhooks back until Release.
func (s *Server) Hold() {}

// TakeHeld hands over the webhooks held so far, and goes on holding.
func (s *Server) TakeHeld() []Delivery { return nil }

// Release delivers what is still held, and stops holding.
func (s *Server) Release() error               { return errUnbuilt }
func (s *Server) Deliver(ds ...Delivery) error { return errUnbuilt }
func (s *Server) Deliveries() []Delivery       { return nil }

// Permission is a user's right to a repo.
type Permission string

const (
	None  Permission = "none"
	Read  Permission = "read"
	Write Permission = "write"
	Admin Permission = "admin"
)

// Maintainer is the admin of every repo, who acts where a method names nobody.
const Maintainer = "maintainer"

type File struct {
	Data    string
	Mode    fs.FileMode
	Deleted bool
}

// Files are the changes of one commit, by path.
type Files map[string]File

func Text(data string) File      { return File{} }
func Script(data string) File    { return File{} }
func Symlink(target string) File { return File{} }

// Deleted removes a file or a whole folder.
func Deleted() File                     { return File{} }
func FilesOf(fsys fs.FS) (Files, error) { return nil, errUnbuilt }

type RepoOptions struct {
	Private       bool
	DefaultBranch string // default: main
	NotInstalled  bool   // the App is not installed on it
}

type Repo struct {
	ID, InstallationID                   int64
	Owner, Name, FullName, DefaultBranch string
	CloneURL                             string
}

func (s *Server) NewRepo(fullName string, opts RepoOptions) *Repo { return nil }

// Commit adds a commit to a branch, and returns its id. A new branch starts at the default one.
func (r *Repo) Commit(branch, message string, files Files) string { return "" }

// Amend force-pushes a commit in place of the branch's last.
func (r *Repo) Amend(branch, message string, files Files) string { return "" }

// ForcePush points a branch, new or not, at a branch, tag or commit.
func (r *Repo) ForcePush(branch, rev string)                   {}
func (r *Repo) DeleteBranch(branch string)                     {}
func (r *Repo) Tag(name, rev string)                           {}
func (r *Repo) AnnotatedTag(name, rev string)                  {}
func (r *Repo) Tip(rev string) string                          { return "" }
func (r *Repo) Protect(branch string)                          {}
func (r *Repo) Grant(user string, p Permission)                {}
func (r *Repo) PersonalToken(user string, p Permission) string { return "" }
func (r *Repo) Fork(user string) *Repo                         { return nil }

type PullOptions struct {
	Head   string // branch
	From   *Repo  // the fork that holds Head; nil for the repo itself
	Base   string // default: the default branch
	Author string // default: the fork's owner, or Maintainer
	Title  string
	Draft  bool
}

type Pull struct{ Number int }

func (r *Repo) OpenPull(opts PullOptions) *Pull { return nil }
func (p *Pull) Head() string                    { return "" }
func (p *Pull) Merge() (string, error)          { return "", errUnbuilt }
func (p *Pull) Squash() (string, error)         { return "", errUnbuilt }
func (p *Pull) Close()                          {}
func (p *Pull) Reopen()                         {}
func (p *Pull) Retarget(base string)            {}

// DelayTestMerge has the next n reads of the pull request answer mergeable: null.
func (p *Pull) DelayTestMerge(n int) {}

type MergeGroup struct{ Ref, Head, Base string }

func (p *Pull) Enqueue() (MergeGroup, error) { return MergeGroup{}, errUnbuilt }

type Comment struct {
	ID           int64
	Author, Body string
	ByApp        bool
	Edits        int
}

func (p *Pull) Comment(user, body string) Comment { return Comment{} }
func (p *Pull) Comments() []Comment               { return nil }

// WaitComment waits for a comment by the App that contains text.
func (p *Pull) WaitComment(ctx context.Context, text string) (Comment, error) {
	return Comment{}, errUnbuilt
}

type Annotation struct {
	Path               string
	StartLine, EndLine int
	Level              string
	Title, Message     string
}

type CheckRun struct {
	ID                                    int64
	Name, HeadSHA, ExternalID, DetailsURL string
	Status, Conclusion                    string
	Title, Summary, Text                  string
	Annotations                           []Annotation
}

// CheckRuns lists a commit's check runs, oldest first; with "", those of all commits.
func (r *Repo) CheckRuns(sha string) []CheckRun { return nil }

// WaitCheckRun waits until the newest check run of this name on a commit is completed.
func (r *Repo) WaitCheckRun(ctx context.Context, sha, name string) (CheckRun, error) {
	return CheckRun{}, errUnbuilt
}
func (r *Repo) Rerequest(checkRun int64) {}

type DeploymentStatus struct {
	ID                         int64
	State, Description, LogURL string
}

type Deployment struct {
	ID                                       int64
	SHA, Ref, Task, Environment, Description string
	Statuses                                 []DeploymentStatus // oldest first
}

// Deployments lists the repo's deployments, oldest first.
func (r *Repo) Deployments() []Deployment { return nil }
