package api

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"sluice/fault"
	"sluice/supervisor/fleet"
	"sluice/worktree"
)

// Home is a repository's state directory.
type Home string

// markerName is a file in the git directory that names the repository's state
// directory, so that the state follows a repository that was moved.
const markerName = "sluice-id"

// Locate returns a repository's state directory, and makes it if need be.
func Locate(repo *worktree.Repo) (Home, error) {
	parent, err := stateRoot()
	if err != nil {
		return "", err
	}
	id, err := identify(repo)
	if err != nil {
		return "", fmt.Errorf("can't mark the repository as known to Sluice: %w", err)
	}
	dir := filepath.Join(parent, id)
	if err := private(dir); err != nil {
		return "", err
	}
	// Git and the agents report resolved paths, and ours must compare equal.
	dir, err = filepath.EvalSymlinks(dir)
	return Home(dir), err
}

// knownHome is Locate for a repository that has been marked, and makes nothing. It returns "" for any other.
func knownHome(repo *worktree.Repo) Home {
	id, place := readMarker(repo.CommonDir)
	parent, err := stateRoot()
	if err != nil || place != repo.CommonDir {
		return ""
	}
	dir, _ := filepath.EvalSymlinks(filepath.Join(parent, id))
	return Home(dir)
}

func stateRoot() (string, error) {
	if dir := os.Getenv("SLUICE_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "sluice"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fault.Misuse("can't tell where to keep state: %w. Set SLUICE_HOME", err)
	}
	return filepath.Join(home, ".local", "state", "sluice"), nil
}

func identify(repo *worktree.Repo) (string, error) {
	if id, place := readMarker(repo.CommonDir); place == repo.CommonDir {
		return id, nil
	}
	lock := flock.New(repo.CommonDir, flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	id, place := readMarker(repo.CommonDir)
	if place == repo.CommonDir {
		return id, nil
	}
	// If the old place still claims the name, this is a copy and not a move.
	if there, _ := readMarker(place); id == "" || there == id {
		// The directory goes on agents' PATH, which can't hold a colon, and into other tools' scripts.
		words := strings.FieldsFunc(filepath.Base(repo.Root), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		id = fmt.Sprintf("%.24s-%s", cmp.Or(strings.Join(words, "-"), "repo"), strings.ToLower(rand.Text()[:8]))
	}
	return id, renameio.WriteFile(filepath.Join(repo.CommonDir, markerName), []byte(id+"\n"+repo.CommonDir), 0o644, renameio.WithTempDir(repo.CommonDir))
}

func readMarker(gitDir string) (id, place string) {
	data, _ := os.ReadFile(filepath.Join(gitDir, markerName))
	if id, place, _ = strings.Cut(string(data), "\n"); id != filepath.Base(id) || !filepath.IsLocal(id) {
		return "", ""
	}
	return id, place
}

// private makes a directory that only this user can enter, or checks that it is one.
func private(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("can't make the state directory: %w. Set SLUICE_HOME to a place that you can write to", err)
	}
	info, err := os.Lstat(dir)
	switch {
	case err != nil:
		return err
	case !info.IsDir() || !owned(info):
		return errors.New(dir + " is a link or belongs to another user. Remove it, or set SLUICE_HOME to a directory of your own")
	case info.Mode().Perm() != fs.FileMode(0o700):
		return os.Chmod(dir, 0o700)
	}
	return nil
}

// Socket returns where the supervisor listens. A socket's path is limited to
// about 100 bytes, so under a long one it lives in /tmp.
func (h Home) Socket() (string, error) {
	if path := h.Path("socket"); len(path) <= 100 {
		return path, nil
	}
	dir := fmt.Sprintf("/tmp/sluice-%d", os.Getuid())
	return fmt.Sprintf("%s/%.12x", dir, sha256.Sum256([]byte(h))), private(dir)
}

// StateDirs is what a sandbox keeps closed: every repository's state, and the socket's directory, which may be in /tmp.
func (h Home) StateDirs() []string {
	socket, _ := h.Socket() // the path is right even if its directory can't be made
	return []string{filepath.Dir(string(h)), filepath.Dir(socket)}
}

// Answers reports whether a supervisor listens at the socket.
func (h Home) Answers() bool {
	socket, err := h.Socket()
	if err != nil {
		return false
	}
	conn, err := net.Dial("unix", socket)
	return err == nil && conn.Close() == nil
}

// Path returns a path inside the directory.
func (h Home) Path(parts ...string) string {
	return filepath.Join(append([]string{string(h)}, parts...)...)
}

// Lock is the file that a supervisor holds locked while it lives.
func (h Home) Lock() string { return h.Path("lock") }

// FamilyLock is held by the supervisor, and by each of its holders until that one's tree is gone.
func (h Home) FamilyLock() string { return h.Path("family.lock") }

// Survivors is the directory that notes the processes that could not be ended.
func (h Home) Survivors() string { return h.Path("survivors") }

// Log is where the supervisor notes what broke.
func (h Home) Log() string { return h.Path("supervisor.log") }

// Brief is the brief that a task's agent was given.
func (h Home) Brief(task fleet.Key) string { return h.Path("tasks", string(task)+".md") }

// Outbox is the one directory outside its worktree that a task's agent writes to.
func (h Home) Outbox(task fleet.Key) string { return h.Path("artifacts", string(task)) }

// Worktree is where a task's worktree is made.
func (h Home) Worktree(task fleet.Key) string { return h.Path("worktrees", string(task)) }

// AgentNotes is the directory for what is known of the agent CLIs: their versions, and what the user let them run.
func (h Home) AgentNotes() string { return h.Path("agents") }

// Scratch holds what the supervisor keeps for a task: its adapter's files and its last screen.
func (h Home) Scratch(task fleet.Key) string { return h.Path("run", string(task)) }

// Binary is the link to Sluice that agents find on PATH.
func (h Home) Binary() string { return h.Path("bin", "sluice") }
