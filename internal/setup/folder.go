package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/clawup/clawup/internal/github"
	"github.com/clawup/clawup/internal/source"
)

// The files that hold an App. Those of the fleet key and the Hetzner token start empty, which counts as not set.
const (
	EnvFile      = "clawup.env"
	FleetKeyFile = "fleet.key"
	HetznerFile  = "hcloud-token"
	keyFile      = "app.pem"
	secretFile   = "webhook-secret"
	ignoreFile   = ".gitignore"
)

// folder is where the credentials go.
type folder struct {
	dir   string // absolute
	inGit bool
}

// prepareFolder makes sure, before GitHub hands out anything, that it can be kept. An empty dir means the user's own place.
func prepareFolder(dir string) (f folder, err error) {
	chosen := dir != ""
	if !chosen {
		if dir, err = os.UserConfigDir(); err != nil {
			return f, errors.New("this user has no home: name a folder for the credentials with --out")
		}
		dir = filepath.Join(dir, "clawup", "app")
	}
	if f.dir, err = filepath.Abs(dir); err != nil {
		return f, err
	}
	if strings.ContainsAny(f.dir, "'\r\n") {
		return f, fmt.Errorf("%s cannot hold a path with a quote or a line break: name another folder with --out", EnvFile)
	}
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return f, fmt.Errorf("%w: name a folder that you can write to with --out", err)
	}
	_, err = source.OpenLocal(f.dir)
	if f.inGit = !errors.Is(err, source.ErrNoRepo); f.inGit && !chosen {
		return f, fmt.Errorf("%s is in a Git work tree, from where the App's key could be committed: name a folder with --out", f.dir)
	}
	for _, file := range f.files(github.Created{}, "") {
		if _, err := os.Lstat(filepath.Join(f.dir, file.name)); err == nil && !file.owners {
			return f, fmt.Errorf("%s already holds %s, which is left as it is: name a new folder with --out", f.dir, file.name)
		}
	}
	if err := CanWriteIn(f.dir); err != nil {
		return f, fmt.Errorf("%w: name another folder with --out", err)
	}
	return f, nil
}

// CanWriteIn finds out by writing a file and removing it, since modes do not tell of a full or read-only disk.
func CanWriteIn(dir string) error {
	probe, err := os.CreateTemp(dir, ".clawup-")
	if err == nil {
		_, err = probe.WriteString("clawup")
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("this user cannot write in %s (%w)", dir, cause.Err)
	}
	return err
}

type file struct {
	name, text string
	owners     bool // the owner fills it in, and may have done so already
}

func (f folder) files(app github.Created, env string) (files []file) {
	files = []file{
		{name: keyFile, text: app.PrivateKey}, {name: secretFile, text: app.WebhookSecret + "\n"}, {name: EnvFile, text: env},
		{name: FleetKeyFile, owners: true}, {name: HetznerFile, owners: true},
	}
	if !f.inGit {
		return files
	}
	ignore := file{name: ignoreFile}
	for _, file := range files {
		ignore.text += "/" + file.name + "\n"
	}
	return append([]file{ignore}, files...)
}

// save writes the credentials, and replaces nothing. If it fails, it leaves nothing behind.
func (f folder) save(app github.Created, site github.Endpoints, repos []string, url string) error {
	var env strings.Builder
	for _, v := range append([][2]string{
		{"CLAWUP_APP_ID", strconv.FormatInt(app.ID, 10)},
		{"CLAWUP_APP_PRIVATE_KEY_FILE", filepath.Join(f.dir, keyFile)},
		{"CLAWUP_WEBHOOK_SECRET_FILE", filepath.Join(f.dir, secretFile)},
		{"CLAWUP_REPOS", strings.Join(repos, ",")},
		{"CLAWUP_URL", url},
		{"CLAWUP_CLIENT_ID", app.ClientID},
		{"CLAWUP_CLIENT_SECRET", app.ClientSecret},
		{"CLAWUP_KEY_FILE", filepath.Join(f.dir, FleetKeyFile)},
		{"HCLOUD_TOKEN_FILE", filepath.Join(f.dir, HetznerFile)},
	}, site.Variables()...) {
		fmt.Fprintf(&env, "%s=%s\n", v[0], Quote(v[1]))
	}
	var made []string
	for _, file := range f.files(app, env.String()) {
		path := filepath.Join(f.dir, file.name)
		out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if file.owners && errors.Is(err, fs.ErrExist) {
			continue
		} else if err == nil {
			made = append(made, path)
			_, err = out.WriteString(file.text)
			err = errors.Join(err, out.Sync(), out.Close())
		}
		if err != nil {
			for _, path := range made {
				err = errors.Join(err, os.Remove(path))
			}
			return err
		}
	}
	return nil
}

// rescue saves the credentials in a new folder, after their own has failed.
func (f folder) rescue(app github.Created, site github.Endpoints, repos []string, url string) (dir string, err error) {
	for _, spare := range []folder{f, {dir: os.TempDir()}} {
		if spare.dir, err = os.MkdirTemp(spare.dir, "clawup-app-"); err == nil {
			err = spare.save(app, site, repos, url)
		}
		if err == nil {
			return spare.dir, nil
		}
	}
	return "", err
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-]*$`)

// Quote writes a value that has no single quote so that a shell, systemd, Compose and clawup all read it alike.
func Quote(value string) string {
	if plainWord.MatchString(value) {
		return value
	}
	return "'" + value + "'"
}
