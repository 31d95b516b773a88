package mergegate

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"sluice/worktree"
)

// bench is one caller's use of the gate's worktree. It waits for its turn only
// when something has to run, so a judgment of cached checks never queues.
type bench struct {
	gate    *Gate
	repo    *worktree.Repo
	scratch *worktree.Scratch
	holds   worktree.OID // the commit that it was last cleaned and set up for
}

// setupRecord says what the last setup ran on and what it left.
type setupRecord struct {
	Inputs string
	Made   []string
}

// buildCaches outlast cleaning. They are costly, and their tools notice stale entries.
var buildCaches = []string{"target/", ".gradle/"}

func (b *bench) take(ctx context.Context, commit worktree.OID) (err error) {
	if b.scratch != nil {
		return nil
	}
	select {
	case b.gate.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if b.scratch, err = b.repo.Scratch(ctx, filepath.Join(b.gate.dir, "gate"), commit); err != nil {
		<-b.gate.turn
		return err
	}
	if b.scratch.Fresh {
		_ = os.Remove(b.setupFile())
	}
	return nil
}

func (b *bench) leave() {
	if b.scratch != nil {
		b.scratch.Close()
		<-b.gate.turn
	}
}

func (b *bench) setupFile() string { return filepath.Join(b.gate.dir, "setup.json") }

// prepare puts exactly commit on the bench, with what setup makes. It calls
// runSetup if that is needed, and is not ready if that failed.
func (b *bench) prepare(ctx context.Context, commit, head worktree.OID, setup string, runSetup func() bool) (ready bool, err error) {
	if err := b.take(ctx, commit); err != nil {
		return false, err
	}
	// Every time: the command before may have rewritten tracked files.
	if err := b.scratch.Checkout(ctx, commit, head); err != nil || b.holds == commit {
		return err == nil, err
	}
	b.holds = ""
	inputs, err := b.setupInputs(ctx, commit, setup)
	if err != nil {
		return false, err
	}
	var last setupRecord
	if !load(b.setupFile(), &last) || last.Inputs != inputs {
		last = setupRecord{}
		_ = os.Remove(b.setupFile())
	}
	// An ignored file from another task's checks could make these pass.
	if err := b.scratch.Clean(ctx, slices.Concat(last.Made, buildCaches)); err != nil {
		return false, err
	}
	if setup != "" && last.Inputs == "" {
		if !runSetup() {
			return false, nil
		}
		made, err := b.scratch.Untracked(ctx)
		if err != nil {
			return false, err
		}
		store(b.setupFile(), setupRecord{Inputs: inputs, Made: made})
		if err := b.scratch.Checkout(ctx, commit, head); err != nil {
			return false, err
		}
	}
	b.holds = commit
	return true, nil
}

// setupInputs sums up the setup command, the scripts that it names and the
// files that list dependencies.
func (b *bench) setupInputs(ctx context.Context, commit worktree.OID, setup string) (string, error) {
	if setup == "" {
		return "", nil
	}
	files, err := b.repo.Files(ctx, commit)
	parts, named := []string{setup}, pathsIn(setup)
	for _, file := range files {
		name := path.Base(file.Path)
		// A project with no lock file has only its manifest.
		manifest := slices.Contains([]string{"package.json", "pyproject.toml", "Gemfile", ".gitmodules"}, name) ||
			strings.HasPrefix(name, "requirements") && path.Ext(name) == ".txt"
		if manifest || worktree.IsLockFile(name) || slices.Contains(named, file.Path) {
			parts = append(parts, file.Path, string(file.Blob))
		}
	}
	return digest(parts...), err
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// load and store keep records whose loss only means that a command runs again.
func load[T Run | setupRecord](file string, record *T) bool {
	data, err := os.ReadFile(file)
	return err == nil && json.Unmarshal(data, record) == nil
}

func store[T Run | setupRecord](file string, record T) {
	if data, err := json.Marshal(record); err == nil && os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		_ = renameio.WriteFile(file, data, 0o600)
	}
}
