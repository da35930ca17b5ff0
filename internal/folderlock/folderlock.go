// Package folderlock keeps clawup's processes from writing to one folder of a repo at once.
package folderlock

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Take waits for the folder's lock. That lies outside the repo, where it would be a stray file.
func Take(ctx context.Context, folder string) (io.Closer, error) {
	lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("clawup-%d-%.8x.lock", os.Getuid(), sha256.Sum256([]byte(folder)))))
	_, err := lock.TryLockContext(ctx, 10*time.Millisecond)
	return lock, err
}
