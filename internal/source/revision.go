package source

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

var (
	revision     = regexp.MustCompile(`^([^~^]+)((?:[~^]\d{0,9})*)(?:\^\{(?:commit)?\})?$`)
	revisionStep = regexp.MustCompile(`[~^]\d*`)
)

// resolve stands in for go-git's ResolveRevision, which would plan against the wrong commit without a word:
// it takes HEAD@{1} for HEAD, a short id before a branch of that name, and any one match of an ambiguous id.
func (l *Local) resolve(rev string) (plumbing.Hash, error) {
	parts := revision.FindStringSubmatch(rev)
	if parts == nil {
		return plumbing.ZeroHash, unknownRevision(rev)
	}
	id, err := l.resolveName(parts[1])
	if err != nil {
		return id, err
	}
	for _, step := range revisionStep.FindAllString(parts[2], -1) {
		n, _ := strconv.Atoi(cmp.Or(step[1:], "1")) // at most nine digits
		times, parent := n, 1
		if step[0] == '^' {
			times, parent = min(n, 1), n
		}
		for range times {
			c, err := l.objects.commit(id)
			switch {
			case err != nil:
				return id, err
			case l.objects.shallow[id]:
				return id, fmt.Errorf("%w: %q is beyond this shallow clone: run git fetch --unshallow", ErrUnknownRevision, rev)
			case parent > len(c.parents):
				return id, fmt.Errorf("%w: %q asks for a parent that commit %.7s does not have", ErrUnknownRevision, rev, id)
			}
			id = c.parents[parent-1]
		}
	}
	return id, nil
}

func (l *Local) resolveName(name string) (plumbing.Hash, error) {
	if isFullID(name) {
		return l.objects.peel(plumbing.NewHash(name))
	} else if name == "@" {
		name = "HEAD"
	}
	for _, rule := range plumbing.RefRevParseRules {
		if id, err := l.readRef(fmt.Sprintf(rule, name)); err != nil {
			return id, err
		} else if !id.IsZero() {
			return l.objects.peel(id)
		}
	}
	switch {
	case isShortID(name):
		return l.objects.expand(name)
	case name == "HEAD":
		return plumbing.ZeroHash, fmt.Errorf("%w: HEAD has no commit yet", ErrUnknownRevision)
	}
	return plumbing.ZeroHash, unknownRevision(name)
}

var worktreeRef = regexp.MustCompile(`^[A-Z_]*HEAD$`)

// readRef returns zero for a ref that is not there.
func (l *Local) readRef(name string) (plumbing.Hash, error) {
	if !worktreeRef.MatchString(name) && (!strings.HasPrefix(name, "refs/") || !validRef(name)) {
		return plumbing.ZeroHash, nil
	}
	ref, err := storer.ResolveReference(l.storage, plumbing.ReferenceName(name))
	switch {
	case errors.Is(err, plumbing.ErrReferenceNotFound):
		return plumbing.ZeroHash, nil
	case err != nil:
		return plumbing.ZeroHash, fmt.Errorf("reading %s: %w", name, err)
	case ref.Hash().IsZero():
		return plumbing.ZeroHash, fmt.Errorf("%w: %s holds no commit id", ErrDamaged, ref.Name())
	}
	return ref.Hash(), nil
}

func validRef(name string) bool { return plumbing.ReferenceName(name).Validate() == nil }
