package source

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

// go-git speaks only version 0 of Git's protocol, which lists every ref of the repo, and negotiates in rounds.
// Here a fetch is one listing and one request, in version 2 where the server has it.

const maxListing = 64 << 20 // bytes

// session is one conversation with a remote: list, then at most one download.
type session interface {
	// list returns the refs that start with one of the prefixes.
	list(ctx context.Context, prefixes []string) (map[string]plumbing.Hash, error)
	download(ctx context.Context, wants, haves []plumbing.Hash, limit int64, to io.Writer) error
	close()
}

// errNotOffered means that the remote will not send a commit, which it may have had a moment ago.
var errNotOffered = fmt.Errorf("%w: the remote does not offer the commit", ErrUnknownRevision)

const (
	flushPacket = "0000"
	delimPacket = "0001"
)

func packet(text string) string { return fmt.Sprintf("%04x%s\n", len(text)+5, text) }

func listRequest(prefixes []string) string {
	request := packet("command=ls-refs") + delimPacket
	for _, prefix := range prefixes {
		request += packet("ref-prefix " + prefix)
	}
	return request + flushPacket
}

// downloadRequest ends negotiation at once. offered are the capabilities of a version 0 server, and nil for version 2.
func downloadRequest(wants, haves []plumbing.Hash, offered []string) (string, error) {
	var request strings.Builder
	var capabilities, afterWants, end string
	if offered == nil {
		request.WriteString(packet("command=fetch") + delimPacket + packet("ofs-delta") + packet("no-progress"))
		end = flushPacket
	} else {
		if !slices.Contains(offered, "side-band-64k") {
			return "", errors.New("the server is too old: it lacks side-band-64k")
		}
		for _, name := range []string{"multi_ack_detailed", "side-band-64k", "ofs-delta", "no-progress"} {
			if slices.Contains(offered, name) {
				capabilities += " " + name
			}
		}
		afterWants = flushPacket
	}
	for _, id := range wants {
		request.WriteString(packet("want " + id.String() + capabilities))
		capabilities = ""
	}
	request.WriteString(afterWants)
	for _, id := range haves {
		request.WriteString(packet("have " + id.String()))
	}
	return request.String() + packet("done") + end, nil
}

// packets reads packet lines, up to a limit of bytes.
type packets struct {
	scanner     *pktline.Scanner
	read, limit int64
}

func newPackets(r io.Reader, limit int64) *packets {
	return &packets{scanner: pktline.NewScanner(bufio.NewReader(r)), limit: limit}
}

// next returns an empty line for a flush. The line is valid until the next call.
func (p *packets) next() ([]byte, error) {
	if !p.scanner.Scan() {
		if refusal, ok := errors.AsType[*pktline.ErrorLine](p.scanner.Err()); ok {
			return nil, remoteError(refusal.Text)
		}
		return nil, cmp.Or(p.scanner.Err(), io.ErrUnexpectedEOF)
	}
	if p.read += 4 + int64(len(p.scanner.Bytes())); p.read > p.limit {
		return nil, fmt.Errorf("%w: the remote sent over %d bytes", ErrTooLarge, p.limit)
	}
	return p.scanner.Bytes(), nil
}

func remoteError(text string) error {
	if strings.Contains(text, "not our ref") {
		return errNotOffered
	}
	return fmt.Errorf("the remote says %q", strings.TrimSpace(text))
}

// listing is a remote's answer to the question what it has.
type listing struct {
	refs         map[string]plumbing.Hash
	capabilities []string // of version 0
	version2     bool     // the answer was a greeting with no refs
}

func readListing(r io.Reader, prefixes []string) (listing, error) {
	in := newPackets(r, maxListing)
	l := listing{refs: map[string]plumbing.Hash{}, capabilities: []string{}}
	for preamble := false; ; {
		data, err := in.next()
		line, capabilities, found := strings.Cut(strings.TrimSuffix(string(data), "\n"), "\x00")
		if found {
			l.capabilities = strings.Fields(capabilities)
		}
		id, name, _ := strings.Cut(line, " ")
		switch {
		case err != nil:
			return l, err
		case len(data) == 0 && !preamble:
			return l, nil
		case len(data) == 0 || id == "#":
			preamble = id == "#"
		case id == "version" || l.version2:
			l.version2 = l.version2 || name == "2"
		case id == "shallow":
			return l, errors.New("the remote is a shallow clone")
		case !isFullID(id):
			return l, errors.New("the answer is not the refs of a Git repo with SHA-1 ids")
		case !strings.HasSuffix(name, "^{}") && slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) }):
			l.refs[name] = plumbing.NewHash(id)
		}
	}
}

func readPack(r io.Reader, limit int64, to io.Writer) error {
	const packBand, progressBand, errorBand = 1, 2, 3
	in := newPackets(r, limit)
	for {
		line, err := in.next()
		switch {
		case err != nil || len(line) == 0:
			return err
		case line[0] == packBand:
			if _, err := to.Write(line[1:]); err != nil {
				return err
			}
		case line[0] == errorBand:
			return remoteError(string(line[1:]))
		case line[0] == progressBand:
		case !bytes.HasPrefix(line, []byte("ACK")) && !bytes.HasPrefix(line, []byte("NAK")) && !bytes.HasPrefix(line, []byte("packfile")):
			return remoteError(string(line))
		}
	}
}
