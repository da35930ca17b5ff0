//go:build e2e && linux

// Package postgres starts a real PostgreSQL server for tests, on loopback. It is the one that .ci/e2e-setup installs.
package postgres

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/clawup/clawup/internal/fake/machine"
)

// Password is that of every URL, for tests that look for a leak.
const Password = "planted-database-password"

// Server is a running PostgreSQL with its default settings, so a commit waits for the disk.
type Server struct {
	t         testing.TB
	dir       string
	port      int
	process   *exec.Cmd
	databases atomic.Int64
}

// Start starts a server that ends with the test.
func Start(t testing.TB) *Server {
	s := &Server{t: t, dir: t.TempDir()}
	passwordFile := filepath.Join(s.dir, "password")
	require.NoError(t, os.WriteFile(passwordFile, []byte(Password), 0o600))
	out, err := s.command("initdb", "--username=clawup", "--pwfile="+passwordFile, "--auth=scram-sha-256",
		"--encoding=UTF8", "--no-locale", "--no-sync").CombinedOutput()
	require.NoError(t, err, "initdb, which .ci/e2e-setup installs: %s", out)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s.port = free.Addr().(*net.TCPAddr).Port
	require.NoError(t, free.Close())
	t.Cleanup(s.Crash)
	s.Resume()
	return s
}

// command runs a program as a user other than root, which PostgreSQL insists on. Outside its namespace it is the caller.
func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(machine.Cache(), "bin", name), args...)
	cmd.Env = []string{"PGDATA=" + filepath.Join(s.dir, "data")}
	const nobody = 65534
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGQUIT,
	}
	return cmd
}

// Crash stops the server with no warning and no checkpoint.
func (s *Server) Crash() {
	if s.process != nil {
		require.NoError(s.t, s.process.Process.Signal(syscall.SIGQUIT))
		require.NoError(s.t, s.process.Wait())
		s.process = nil
	}
}

// Resume starts the server after a Crash, and waits until it answers.
func (s *Server) Resume() {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	require.NoError(s.t, err)
	defer log.Close()
	process := s.command("postgres", "-h", "127.0.0.1", "-p", fmt.Sprint(s.port), "-k", "", "-c", "max_connections=300")
	process.Stderr = log
	require.NoError(s.t, process.Start())
	s.process = process
	for deadline := time.Now().Add(time.Minute); s.exec("SELECT 1") != nil; time.Sleep(50 * time.Millisecond) {
		text, _ := os.ReadFile(log.Name())
		require.True(s.t, time.Now().Before(deadline), "PostgreSQL does not answer: %s", text)
	}
}

// NewDatabase returns the URL of an empty database.
func (s *Server) NewDatabase(t testing.TB) string {
	name := fmt.Sprint("test", s.databases.Add(1))
	require.NoError(t, s.exec("CREATE DATABASE "+name))
	return s.url(name)
}

// Dump returns a database as SQL.
func (s *Server) Dump(url string) string {
	postgres, err := filepath.EvalSymlinks(filepath.Join(machine.Cache(), "bin", "postgres"))
	require.NoError(s.t, err)
	dump, err := exec.Command(filepath.Join(filepath.Dir(postgres), "pg_dump"), "--inserts", "--no-owner", url).CombinedOutput()
	require.NoError(s.t, err, "%s", dump)
	return string(dump)
}

// Journal returns the write-ahead log, which also has the rows that were changed or deleted since.
func (s *Server) Journal() (text string) {
	names, _ := filepath.Glob(filepath.Join(s.dir, "data", "pg_wal", "0*")) // the pattern is valid
	for _, name := range names {
		data, err := os.ReadFile(name)
		require.NoError(s.t, err)
		text += string(data)
	}
	return text
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://clawup:%s@127.0.0.1:%d/%s?sslmode=disable", Password, s.port, database)
}

func (s *Server) exec(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
