package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawup/clawup/internal/fleet"
	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/markdown"
	"github.com/clawup/clawup/internal/secret"
	"github.com/clawup/clawup/internal/source"
)

// repo is the fleet repo that a command runs in.
type repo struct {
	dir  string        // the manifest's folder
	git  *source.Local // nil outside Git
	tree fleet.Tree    // the working tree

	guessed bool // it is the newest of several
}

// openRepo finds the manifest in the command's folder, above it, or in its only subfolder that has one.
// Of several, some commands take the one that init made last. With none, it takes that folder.
func openRepo(cmd *cobra.Command) (*repo, error) {
	start, err := realPath(startDir(cmd))
	if err != nil {
		return nil, err
	}
	if dir := findManifest(start); dir != "" {
		return openFolder(dir)
	}
	switch below := fleetsBelow(start); len(below) {
	case 0:
		return openFolder(start)
	case 1:
		cmd.PrintErrln(markdown.Line("Using the fleet in " + below[0] + "."))
		return openFolder(filepath.Join(start, below[0]))
	default:
		if latest := latestFleet(start); slices.Contains(below, latest) && slices.Contains(mayGuess, commandName(cmd)) {
			cmd.PrintErrln(markdown.Line("Using the fleet in " + latest + ", the last that init made here; -C names another."))
			r, err := openFolder(filepath.Join(start, latest))
			if err == nil {
				r.guessed = true
			}
			return r, err
		}
		return nil, fmt.Errorf("this folder has no %s, and these in it have one: %s; go into one, or name it with -C", fleet.ManifestName, strings.Join(below, ", "))
	}
}

// openHere is openRepo for a command that starts a fleet, and so must not take one of a subfolder.
func openHere(cmd *cobra.Command) (*repo, error) {
	start, err := realPath(startDir(cmd))
	if err != nil {
		return nil, err
	}
	return openFolder(cmp.Or(findManifest(start), start))
}

func realPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", fmt.Errorf("opening the fleet repo: %w", err)
	}
	return dir, nil
}

// fleetsBelow lists the direct subfolders with a manifest. A folder that has lost its own is a broken fleet, and has none.
func fleetsBelow(dir string) (names []string) {
	if holdsAny(dir, secret.FileName, fleet.LockName) {
		return nil
	}
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed holds no manifest
	for _, e := range entries {
		if e.IsDir() && e.Name()[0] != '.' && hasManifest(filepath.Join(dir, e.Name())) {
			names = append(names, e.Name())
		}
	}
	return names
}

func holdsAny(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

func hasManifest(dir string) bool {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed holds no manifest
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return fleet.IsManifest(e.Name()) })
}

func openFolder(dir string) (r *repo, err error) {
	r = &repo{dir: dir, tree: fleet.Tree{FS: os.DirFS(dir)}}
	if r.git, err = source.OpenLocal(r.dir); err == nil {
		r.tree.Dir = r.git.Dir
		r.tree.FS, err = r.git.Files()
	}
	if err != nil && !errors.Is(err, source.ErrNoRepo) {
		return nil, err
	}
	cache, err := gitCache()
	if err != nil {
		r.tree.Remotes = noCache{err}
		return r, nil //nolint:nilerr // only a fleet with a remote identity needs the cache
	}
	r.tree.Remotes = cache.Resolver(source.ResolverOptions{
		FleetURL: githubServer(),
		Token: func(context.Context) (string, error) {
			return cmp.Or(os.Getenv("GH_TOKEN"), os.Getenv("GITHUB_TOKEN")), nil
		},
	})
	return r, nil
}

func gitCache() (*source.Cache, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	return source.NewCache(filepath.Join(dir, "clawup", "git"), source.CacheOptions{}), nil
}

// top is the folder from which the fleet's paths start.
func (r *repo) top() string {
	if below := filepath.Clean(r.tree.Dir); below != "." {
		return strings.TrimSuffix(r.dir, string(filepath.Separator)+below)
	}
	return r.dir
}

// reads reports whether a path of this computer is, or would be, one of the fleet's files.
func (r *repo) reads(files *fleet.Fleet, name string) bool {
	name, err := filepath.Abs(name)
	if err == nil {
		name, err = filepath.Rel(r.dir, name)
	}
	name = filepath.Join(r.tree.Dir, name)
	return err == nil && filepath.IsLocal(name) && files.Reads(filepath.ToSlash(name))
}

type noCache struct{ cause error }

func (n noCache) Resolve(context.Context, string, string) (fs.FS, string, error) {
	return nil, "", fmt.Errorf("there is no folder to cache it in: %w", n.cause)
}

func startDir(cmd *cobra.Command) string { return cmd.Flag("directory").Value.String() }

// fromStart reads a relative path as -C asks.
func fromStart(cmd *cobra.Command, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(startDir(cmd), path)
}

// findManifest looks no further up than the top of a Git repo, or a fleet that has lost its manifest.
func findManifest(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if hasManifest(dir) {
			return dir
		}
		if holdsAny(dir, ".git", secret.FileName, fleet.LockName) || dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// githubServer is empty if the variables are wrong, which stops each command that would call GitHub.
func githubServer() string {
	site, _ := github.NewEndpoints(os.Getenv("GITHUB_API_URL"), os.Getenv("GITHUB_SERVER_URL"))
	return site.Server
}

var originShape = regexp.MustCompile(`^(?:\w+://)?(?:[^@/]+@)?([^:/]+)(?::\d+/|[:/])([\w.-]+/[\w.-]+?)(?:\.git)?/?$`)

// githubName is the repo's owner/name, if its origin is on GitHub.
func (r *repo) githubName() string {
	server, err := url.Parse(githubServer())
	if r.git == nil || err != nil {
		return ""
	}
	// People with several accounts reach GitHub through SSH aliases such as github.com-work.
	if m := originShape.FindStringSubmatch(r.git.Origin()); m != nil && strings.Contains(strings.ToLower(m[1]), strings.TrimSuffix(server.Hostname(), ".com")) {
		return m[2]
	}
	return ""
}
