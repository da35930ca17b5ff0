package shell

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"runtime"
)

// Browse opens an address in $BROWSER or the desktop's own. Other users can read a command line,
// so the address goes by a private file, which remove deletes.
func Browse(address string) (remove func(), err error) {
	program := cmp.Or(os.Getenv("BROWSER"), map[string]string{"darwin": "open", "windows": "explorer"}[runtime.GOOS])
	if program == "" && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") == "" {
		return nil, errors.New("this computer has no desktop")
	}
	file, err := os.CreateTemp("", "clawup-*.html")
	if err != nil {
		return nil, err
	}
	remove = func() { os.Remove(file.Name()) }
	_, err = fmt.Fprintf(file, `<!doctype html><meta http-equiv="refresh" content="0;url=%s">`, html.EscapeString(address))
	cmd := exec.Command(cmp.Or(program, "xdg-open"), file.Name())
	if err = errors.Join(err, file.Close()); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		remove()
		return nil, err
	}
	go cmd.Wait() //nolint:errcheck // the caller has printed the address too
	return remove, nil
}
