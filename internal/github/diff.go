package github

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	gh "github.com/google/go-github/v62/github"
)

// Diff is the files of a pull request, at the head that it had when they were read. GitHub lists 3,000 at most.
type Diff struct {
	Files []ChangedFile
}

// ChangedFile is a file of a Diff.
type ChangedFile struct {
	Path string
	// Lines and OldLines are what the patch shows of the new and of the old file, a range for each hunk.
	// A binary file, a large diff and a mere rename have none, and so take no comment.
	Lines, OldLines []LineRange
}

// LineRange is the lines from First to Last, counted from 1.
type LineRange struct{ First, Last int }

// Diff lists the files of a pull request. GitHub cannot be asked for those of a given commit,
// so read the pull request again afterwards if its head must not have moved.
func (c *Client) Diff(ctx context.Context, pull int) (Diff, error) {
	var diff Diff
	for f, err := range paged(func(page gh.ListOptions) ([]*gh.CommitFile, *gh.Response, error) {
		return c.sdk.PullRequests.ListFiles(ctx, c.owner, c.name, pull, &page)
	}) {
		if err != nil {
			return Diff{}, fmt.Errorf("listing the files of #%d: %w", pull, err)
		}
		file := ChangedFile{Path: f.GetFilename()}
		for _, header := range hunkHeader.FindAllStringSubmatch(f.GetPatch(), -1) {
			file.OldLines = appendRange(file.OldLines, header[1], header[2])
			file.Lines = appendRange(file.Lines, header[3], header[4])
		}
		diff.Files = append(diff.Files, file)
	}
	return diff, nil
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@`)

func appendRange(ranges []LineRange, start, length string) []LineRange {
	first, _ := strconv.Atoi(start)               // hunkHeader has matched a number
	count, _ := strconv.Atoi(cmp.Or(length, "1")) // likewise
	if count == 0 {
		return ranges
	}
	return append(ranges, LineRange{first, first + count - 1})
}

// Takes reports whether GitHub would take a comment: all of its lines must be in one hunk. One that it does not fails the whole review.
func (d Diff) Takes(c LineComment) bool {
	i := slices.IndexFunc(d.Files, func(f ChangedFile) bool { return f.Path == c.Path })
	if i < 0 {
		return false
	}
	ranges, first := d.Files[i].Lines, cmp.Or(c.StartLine, c.Line)
	if c.Old {
		ranges = d.Files[i].OldLines
	}
	return first <= c.Line && slices.ContainsFunc(ranges, func(r LineRange) bool { return r.First <= first && c.Line <= r.Last })
}
