package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"time"
)

// keptFor is how long a snapshot stays even though the base holds its work.
const keptFor = 30 * 24 * time.Hour

// Prune deletes each snapshot that is older than 30 days and whose every change,
// staged ones too, has reached base. It never touches a snapshot of a task that
// is named in spare. It returns how many it deleted.
func (r *Repo) Prune(ctx context.Context, base OID, now time.Time, spare []string) (int, error) {
	out, err := r.git.output(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(subject) %(parent)", snapshotRefs)
	if err != nil {
		return 0, err
	}
	spared := map[string]bool{}
	for _, name := range spare {
		spared[snapshotRefs+refName(name)], spared[snapshotRefs+slug(name)] = true, true // format 1 had the second
	}
	var deletions []string
	remaining := map[string]int{} // by the directory of a task's refs
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		ref, kept := fields[0], fields[1]
		remaining[path.Dir(ref)]++
		made, err := time.Parse(stampLayout, path.Base(ref))
		if err != nil || now.Sub(made) < keptFor || spared[path.Dir(ref)] {
			continue
		}
		parts := []string{kept}
		if len(fields) > 3 && fields[2] == wrapperSubject {
			parts = fields[3:]
		}
		held := true
		for _, part := range parts {
			if held {
				held, _ = r.Reached(ctx, base, OID(part), "") // in doubt, it stays
			}
		}
		if held {
			deletions = append(deletions, fmt.Sprintf("delete %s %s\n", ref, kept))
			remaining[path.Dir(ref)]--
		}
	}
	if len(deletions) == 0 {
		return 0, nil
	}
	if err := r.git.input(strings.Join(deletions, "")).run(ctx, "update-ref", "--stdin"); err != nil {
		return 0, err
	}
	tasks, _ := os.ReadDir(r.stored("kept"))
	for _, task := range tasks {
		if left, had := remaining[snapshotRefs+refName(task.Name())]; had && left == 0 {
			_ = os.RemoveAll(r.keptDir(task.Name(), "lfs")) // it costs only space
		}
	}
	for dir, left := range remaining {
		if left == 0 {
			err = errors.Join(err, r.forgetTagObjects(ctx, path.Base(dir)))
		}
	}
	return len(deletions), err
}
