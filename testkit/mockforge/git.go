package mockforge

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"sluice/forge"
)

func (f *Forge) gitDir(path string) string { return filepath.Join(f.dir, path+".git") }

func (f *Forge) gitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false",
		"GIT_CONFIG_KEY_1=receive.autogc", "GIT_CONFIG_VALUE_1=false",
		"GIT_AUTHOR_NAME=Team Mate", "GIT_AUTHOR_EMAIL=mate@example.test",
		"GIT_COMMITTER_NAME=Team Mate", "GIT_COMMITTER_EMAIL=mate@example.test",
	}
}

func (f *Forge) git(repo, stdin string, args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = f.dir, f.gitEnv(), strings.NewReader(stdin), &stderr
	if repo != "" {
		cmd.Env = append(cmd.Env, "GIT_DIR="+f.gitDir(repo))
	}
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("the forge's git %s: %w\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// Git runs git in the forge's repository, and returns its output without the last line break.
func (f *Forge) Git(args ...string) string {
	f.tb.Helper()
	return f.GitIn(f.Path, args...)
}

// GitIn is Git for Path or ForkPath.
func (f *Forge) GitIn(repo string, args ...string) string {
	f.tb.Helper()
	defer f.lock()()
	return f.must(f.git(repo, "", args...))
}

func (f *Forge) tip(repo, branch string) string {
	commit, _ := f.git(repo, "", "rev-parse", "--verify", "--quiet", "refs/heads/"+branch)
	return commit
}

// holder returns the repository, or the fork if only that has the branch.
func (f *Forge) holder(branch string) string {
	if f.tip(f.Path, branch) == "" && f.tip(f.ForkPath, branch) != "" {
		return f.ForkPath
	}
	return f.Path
}

// Push adds a teammate's commit to a branch, and returns it. files maps paths to contents. The branch is
// the fork's if only the fork has it. A new one starts from main.
func (f *Forge) Push(branch, message string, files map[string]string) string {
	f.tb.Helper()
	defer f.lock()()
	return f.push(f.holder(branch), branch, message, files)
}

// PushToFork is Push for a branch of the fork. A new one starts from the repository's main.
func (f *Forge) PushToFork(branch, message string, files map[string]string) string {
	f.tb.Helper()
	defer f.lock()()
	f.must(f.git(f.ForkPath, "", "fetch", "-q", f.gitDir(f.Path), "main"))
	return f.push(f.ForkPath, branch, message, files)
}

func (f *Forge) push(repo, branch, message string, files map[string]string) string {
	f.tb.Helper()
	parent := cmp.Or(f.tip(repo, branch), f.tip(f.Path, "main"))
	commit := f.commit(repo, branch, parent+"^{tree}", files, message, parent)
	f.must("", f.follow())
	return commit
}

func (f *Forge) commit(repo, branch, tree string, files map[string]string, message string, parents ...string) string {
	f.tb.Helper()
	f.must(f.git(repo, "", "read-tree", tree))
	for path, content := range files {
		blob := f.must(f.git(repo, content, "hash-object", "-w", "--stdin"))
		f.must(f.git(repo, "", "update-index", "--add", "--cacheinfo", "100644", blob, path))
	}
	args := []string{"commit-tree", f.must(f.git(repo, "", "write-tree"))}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	commit := f.must(f.git(repo, message+"\n", args...))
	f.must(f.git(repo, "", "update-ref", "refs/heads/"+branch, commit))
	return commit
}

// DeleteBranch deletes a branch, which closes its pull request if that is open.
func (f *Forge) DeleteBranch(branch string) {
	f.tb.Helper()
	defer f.lock()()
	f.must(f.git(f.holder(branch), "", "update-ref", "-d", "refs/heads/"+branch))
	f.must("", f.follow())
}

// Protect makes the repository reject pushes to these branches, and to no others.
func (f *Forge) Protect(branches ...string) {
	f.tb.Helper()
	hook := fmt.Sprintf(`#!/bin/sh
case " %s " in *" ${1#refs/heads/} "*) echo "error: $1 is a protected branch" >&2; exit 1; esac
`, strings.Join(branches, " "))
	// A child writes it: a file open for writing here is inherited by parallel tests' forks, and can't be run meanwhile.
	cmd := exec.Command("sh", "-c", `mkdir -p hooks && cat >hooks/update && chmod +x hooks/update`)
	cmd.Dir, cmd.Stdin = f.gitDir(f.Path), strings.NewReader(hook)
	f.must("", cmd.Run())
}

// follow brings the open pull requests up to date with their branches.
func (f *Forge) follow() error {
	for _, p := range f.pulls {
		if p.State != forge.Opened {
			continue
		}
		switch head := f.tip(f.source(p), p.Branch); head {
		case p.Head:
			continue
		case "":
			p.State = forge.Closed
		default:
			ref := fmt.Sprintf("refs/pull/%d/head", p.Number)
			if f.Kind == forge.GitLab {
				ref = fmt.Sprintf("refs/merge-requests/%d/head", p.Number)
			}
			if _, err := f.git(f.Path, "", "fetch", "-q", f.gitDir(f.source(p)), "+refs/heads/"+p.Branch+":"+ref); err != nil {
				return err
			}
			p.Head = head
			f.moveThreads(p)
		}
		f.touch(p)
	}
	return nil
}

// moveThreads keeps a comment current for as long as its line reads the same.
func (f *Forge) moveThreads(p *pull) {
	for _, t := range p.threads {
		if t.path == "" || t.outdated {
			continue
		}
		text, _ := f.git(f.Path, "", "show", p.Head+":"+t.path)
		if lines := strings.Split(text, "\n"); len(lines) >= t.line && lines[t.line-1] == t.quote {
			t.commit = p.Head
		} else {
			t.outdated = true
		}
	}
}

func (f *Forge) conflicts(p *pull) bool {
	_, err := f.git(f.Path, "", "merge-tree", "--write-tree", "refs/heads/"+p.Base, p.Head)
	return err != nil && p.State == forge.Opened
}

// serveGit is git's smart HTTP protocol. It asks for no password.
func (f *Forge) serveGit(w http.ResponseWriter, r *http.Request) {
	git, err := exec.LookPath("git")
	body, readErr := io.ReadAll(r.Body) // CGI takes no chunks
	if err = cmp.Or(err, readErr); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	backend := cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Dir: f.dir, Stderr: io.Discard,
		Env: append(f.gitEnv(), "GIT_PROJECT_ROOT="+f.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=user"),
	}
	backend.ServeHTTP(w, r)
	if strings.HasSuffix(r.URL.Path, "/git-receive-pack") {
		if err := f.follow(); err != nil {
			f.tb.Error(err)
		}
	}
}
