package daemon

import (
	"errors"
	"io"
	"os"
)

const maxLog = 5 << 20

func openLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// logFile masks secrets, and moves to <path>.1 what has outgrown the limit. Its handler writes one line at a time.
type logFile struct {
	path   string
	limit  int64
	redact func(string) string
	echo   io.Writer // may be nil
}

func (l logFile) Write(line []byte) (int, error) {
	text := l.redact(string(line))
	if l.echo != nil {
		_, _ = io.WriteString(l.echo, text) // the file still gets it
	}
	// The file is emptied and not renamed, since the process has it open as its standard error.
	if info, err := os.Stat(l.path); err == nil && info.Size()+int64(len(text)) > l.limit {
		old, err := os.ReadFile(l.path)
		if err = errors.Join(err, os.WriteFile(l.path+".1", old, 0o600), os.Truncate(l.path, 0)); err != nil {
			return 0, err
		}
	}
	file, err := openLog(l.path)
	if err != nil {
		return 0, err
	}
	_, err = file.WriteString(text)
	return len(line), errors.Join(err, file.Close())
}
