package drift

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/clawup/clawup/internal/backup"
	"github.com/clawup/clawup/internal/reconcile"
)

// Backups says when backups are taken, and where they are kept.
type Backups struct {
	Schedule interface{ Next(time.Time) time.Time } // nil for never
	Dir      string
	Keep     int
}

const (
	stampLayout = "20060102T150405Z"
	whole       = ".age"
	partial     = ".partial.age" // lacks a host
	unfinished  = ".unfinished-"
)

var backupName = regexp.MustCompile(`^\d{8}T\d{6}Z(\.partial)?\.age$`)

func (b Backups) due(last, now time.Time) bool {
	return b.Schedule != nil && !b.Schedule.Next(last.UTC()).After(now)
}

// Backup records its failure, and returns it for the log. Each try stops gateways, so the next is the schedule's next.
func (f *Flow) Backup(ctx context.Context, repo string) error {
	began := time.Now()
	if _, due, err := f.Due(ctx, repo, began); err != nil || !due {
		return err
	}
	report, err := f.backUp(ctx, repo, began)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return err // it is still due at the next start
	}
	return errors.Join(err, f.update(ctx, repo, func(s *state) {
		switch s.LastBackup = time.Now(); {
		case err != nil:
			s.fail(backups, "failed", strings.Join(append([]string{bad + "The backup failed: " + err.Error()}, failures(report)...), "\n"))
		case report.Failed():
			s.fail(backups, "partial", strings.Join(append([]string{bad + "The backup lacks some hosts."}, failures(report)...), "\n"))
		default:
			s.succeed(backups, good+"Backups work again.")
		}
	}))
}

func (f *Flow) backUp(ctx context.Context, repo string, began time.Time) (report reconcile.Report, _ error) {
	opened, err := f.openNewest(ctx, repo)
	if err != nil {
		return report, err
	}
	defer opened.Close()
	dir := filepath.Join(f.Backups.Dir, filepath.FromSlash(strings.ToLower(repo)))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return report, err
	}
	// What a crash has left may be what fills the disk.
	if err := remove(dir, func(names []string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, unfinished) })
	}); err != nil {
		return report, err
	}
	file, err := backup.NewDraft(dir, unfinished)
	if err != nil {
		return report, err
	}
	defer file.Discard()
	if report, err = opened.Backup(ctx, file, nil, nil); err != nil {
		return report, err
	}
	name := began.UTC().Format(stampLayout)
	switch {
	case !report.Failed():
		name += whole
	case slices.ContainsFunc(report.Hosts, func(h reconcile.HostReport) bool { return h.Failure == nil }):
		name += partial
	default:
		return report, errors.New("no host could be copied")
	}
	if err := file.Keep(filepath.Join(dir, name)); err != nil {
		return report, err
	}
	return report, remove(dir, func(names []string) []string { return surplus(names, f.Backups.Keep) })
}

// surplus picks, of sorted names, each whole backup with keep newer whole ones, and each partial one with keep newer of any kind.
func surplus(names []string, keep int) (old []string) {
	var wholes, all int
	for _, name := range slices.Backward(names) {
		if !backupName.MatchString(name) {
			continue
		}
		isWhole := !strings.HasSuffix(name, partial)
		if isWhole && wholes >= keep || !isWhole && all >= keep {
			old = append(old, name)
		}
		if all++; isWhole {
			wholes++
		}
	}
	return old
}

func remove(dir string, pick func(names []string) []string) error {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	for _, name := range pick(names) {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	return err
}
