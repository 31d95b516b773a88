package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"sluice/worktree"
)

// Running is a live supervisor of a repository.
type Running struct {
	// Pid is what the kernel says, never a stored number. It is 0 for a
	// supervisor on another machine or in another container.
	Pid  int    `json:"pid"`
	Host string `json:"host"`
	Home Home   `json:"home"`

	claimed bool // so it makes its socket again when that is deleted
}

// claimFile is locked by the repository's supervisor, and says where its state
// is. It lies in the git directory, the one place that every shell agrees on.
//
// A process loses a record lock when it closes any descriptor of the file, so the
// file has a directory of its own, out of the way of watchers. It is named for the
// git directory's inode, since a copy made of hard links would share the lock.
func claimFile(repo *worktree.Repo) string {
	var dir syscall.Stat_t
	_ = syscall.Stat(repo.CommonDir, &dir)
	return filepath.Join(repo.CommonDir, fmt.Sprintf("sluice-supervisor-%d", os.Getuid()), fmt.Sprint(dir.Ino))
}

// Claim makes this process the repository's supervisor until release is called,
// unless another is. Meanwhile it must not call FindSupervisor. Where the file
// can't be made or locked, the lock in the state directory has to do.
func Claim(repo *worktree.Repo, home Home) (release func(), ours bool) {
	path := claimFile(repo)
	_ = os.Mkdir(filepath.Dir(path), 0o700)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return func() {}, true
	}
	release = func() { _ = file.Close() }
	err = syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
		release()
		return nil, false
	}
	// Written over the last one's words, which takes no new room on a full disk.
	host, _ := os.Hostname()
	_ = json.NewEncoder(file).Encode(Running{Pid: os.Getpid(), Host: host, Home: home})
	return release, true
}

func readClaim(repo *worktree.Repo) (r Running, held bool) {
	file, err := os.OpenFile(claimFile(repo), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return r, false
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_RDLCK}
	if info, err := file.Stat(); err != nil || !owned(info) ||
		syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) != nil || lock.Type != syscall.F_WRLCK ||
		json.NewDecoder(file).Decode(&r) != nil {
		return r, false
	}
	if host, _ := os.Hostname(); lock.Pid <= 0 || host != r.Host {
		r.Pid = 0
		return r, true
	}
	r.claimed = true
	return r, r.Pid == int(lock.Pid) // or else the words are still the last holder's
}

func owned(info os.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() }

// FindSupervisor finds the repository's supervisor, wherever it keeps its state
// and whether or not that is still there.
func FindSupervisor(repo *worktree.Repo) (Running, bool) {
	if r, held := readClaim(repo); held {
		return r, true
	}
	if all := scanProcesses(repo); len(all) > 0 {
		return all[0], true
	}
	return Running{}, false
}

// allSupervisors lists several only if some of them made no claim.
func allSupervisors(repo *worktree.Repo) []Running {
	all := scanProcesses(repo)
	r, held := readClaim(repo)
	if !held {
		return all
	}
	return append([]Running{r}, slices.DeleteFunc(all, func(other Running) bool { return other.Pid == r.Pid })...)
}

func (r Running) lives(repo *worktree.Repo) bool {
	return slices.ContainsFunc(allSupervisors(repo), func(now Running) bool { return now.Pid == r.Pid })
}

// signal proves again, after it has hold of the process, that the id is still the supervisor's.
func (r Running) signal(repo *worktree.Repo, sig syscall.Signal) error {
	if r.Pid == 0 {
		return unreachable{r}
	}
	process, err := os.FindProcess(r.Pid)
	if err != nil {
		return err
	}
	defer func() { _ = process.Release() }()
	if r.lives(repo) {
		err = process.Signal(sig)
	}
	if errors.Is(err, os.ErrProcessDone) {
		return nil
	}
	return err
}

// unreachable is the error of a supervisor that runs and has no socket.
type unreachable struct{ Running }

func (u unreachable) Error() string {
	if u.Pid == 0 {
		return fmt.Sprintf("this repository's supervisor runs on %s, or in another container, and can't be reached from here. Run the command there", u.Host)
	}
	return fmt.Sprintf(`this repository's supervisor (process %d) is running, but its socket is gone. `+
		`Run "sluice down", which stops its agents, and then "sluice resume NAME"`, u.Pid)
}
