package mergegate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sluice/plain"
	"sluice/worktree"
)

// judgeReverts raises each commit that reached the base after the task began,
// and whose change to some file the task takes back. Git merges that cleanly
// once the commit is in the task's history, as after "git reset --soft main".
func (t *evaluation) judgeReverts(ctx context.Context, step *Step) error {
	if t.Began == "" || t.Began == t.verdict.Base || !t.merged.Clean {
		return nil
	}
	commits, err := t.repo.CommitsSince(ctx, t.Began, t.verdict.Base)
	if err != nil {
		return err
	}
	search := revertSearch{evaluation: t, files: map[string]worktree.Change{}, texts: map[worktree.OID]lines{}}
	for _, file := range t.verdict.Files {
		search.files[file.Path] = file.Change
	}
	search.findRewinds(commits)
	for i, commit := range commits {
		if t.buildsOn(commit) {
			continue
		}
		subject, _, _ := strings.Cut(commit.Message, "\n")
		finding := Finding{Kind: SilentRevert, Fingerprint: string(commit.Commit)}
		var paths []string
		for _, change := range commit.Changes {
			line, reverted, err := search.takesBack(ctx, i, change)
			if err != nil {
				return err
			}
			if !reverted {
				continue
			}
			if paths = append(paths, change.Path); len(paths) == 1 {
				finding.Path, finding.Line = change.Path, line
			}
			finding.Fingerprint += fmt.Sprintf(" %q %q", change.Path, search.files[change.Path].Is())
		}
		if len(paths) == 0 {
			continue
		}
		finding.Text = fmt.Sprintf("takes back %s (%.72s), which reached %s after the task began", commit.Commit.Short(), subject, t.Base)
		if len(paths) > 1 {
			finding.Text += ", here and in " + some(paths[1:])
		}
		t.raise(step, finding)
	}
	return nil
}

// buildsOn reports whether a commit is one that the task began with or wrote,
// though it landed later, or the undoing of such a one.
func (t *evaluation) buildsOn(commit worktree.LoggedCommit) bool {
	for line := range strings.Lines(commit.Message) {
		key, task, _ := strings.Cut(strings.TrimSpace(line), ": ")
		own := task == plain.Line(t.Task)
		if key == "Sluice-Undo" && own || key == "Sluice-Task" && (own || slices.Contains(t.BuiltOn, task)) {
			return true
		}
	}
	return false
}

// revertSearch holds what the comparisons with many commits share.
type revertSearch struct {
	*evaluation
	files   map[string]worktree.Change // what the task would land
	rewinds map[string]int             // by path: the newest commit before which the file was exactly as the task has it
	texts   map[worktree.OID]lines
	gained  map[string][]string // by line: the paths to which the task adds it; nil until needed
}

func (s *revertSearch) findRewinds(commits []worktree.LoggedCommit) {
	s.rewinds = map[string]int{}
	for i, commit := range slices.Backward(commits) {
		for _, change := range commit.Changes {
			if file, touched := s.files[change.Path]; touched && file.Is() == change.Was() {
				s.rewinds[change.Path] = i
			}
		}
	}
}

// takesBack reports whether the task undoes all that is left of a change, which
// the commit at that index made. line is where to look, or 0.
func (s *revertSearch) takesBack(ctx context.Context, index int, change worktree.Change) (line int, reverted bool, err error) {
	file, touched := s.files[change.Path]
	if !touched {
		return 0, false, nil
	}
	var edit, work lineChange
	if edit, err = s.lineChange(ctx, change); err != nil {
		return 0, false, err
	}
	if work, err = s.lineChange(ctx, file); err != nil {
		return 0, false, err
	}
	lost, restored, whole := work.undoes(edit)
	rewind, rewound := s.rewinds[change.Path]
	switch {
	case rewound && index <= rewind:
	case !whole, file.NewMode == "", change.OldMode == "": // deleting an old file and rewriting a new one are ordinary work
		return 0, false, nil
	case len(restored) == 0 && work.reworks(lost):
		return 0, false, nil
	}
	if len(restored) == 0 {
		if moved, err := s.moved(ctx, file, lost); moved || err != nil {
			return 0, false, err
		}
	}
	if old, err := s.predates(ctx, change); old || err != nil {
		return 0, false, err
	}
	return work.firstLine(lost, restored), true, nil
}

// moved reports whether most of the lines that a file loses turn up in the task's other files.
func (s *revertSearch) moved(ctx context.Context, file worktree.Change, lost []string) (bool, error) {
	if slices.ContainsFunc(s.verdict.Files, func(f File) bool { return f.Path != file.Path && f.NewBlob != "" && f.NewBlob == file.OldBlob }) {
		return true, nil
	}
	if s.gained == nil {
		s.gained = map[string][]string{}
		for path, other := range s.files {
			work, err := s.lineChange(ctx, other)
			if err != nil {
				return false, err
			}
			for _, line := range work.added() {
				s.gained[line] = append(s.gained[line], path)
			}
		}
	}
	elsewhere := 0
	for _, line := range lost {
		if slices.ContainsFunc(s.gained[line], func(path string) bool { return path != file.Path }) {
			elsewhere++
		}
	}
	return 2*elsewhere > len(lost), nil
}

// predates reports whether the task began with a change, whose commit only looks new because the base was rewritten.
func (s *revertSearch) predates(ctx context.Context, change worktree.Change) (bool, error) {
	if intact, err := s.repo.Contains(ctx, s.verdict.Base, s.Began); intact || err != nil {
		return false, err
	}
	then, err := s.repo.Files(ctx, s.Began, change.Path)
	if len(then) == 0 {
		return change.NewMode == "", err
	}
	return then[0].Blob == change.NewBlob, err
}

func (s *revertSearch) lineChange(ctx context.Context, c worktree.Change) (change lineChange, err error) {
	if change.before, err = s.lines(ctx, c.OldMode, c.OldBlob); err == nil {
		change.after, err = s.lines(ctx, c.NewMode, c.NewBlob)
	}
	return change, err
}

func (s *revertSearch) lines(ctx context.Context, mode string, blob worktree.OID) (lines, error) {
	if _, read := s.texts[blob]; !read && mode != "" && mode != worktree.GitlinkMode {
		content, err := s.repo.Blob(ctx, blob)
		if err != nil {
			return lines{}, err
		}
		s.texts[blob] = splitLines(string(content))
	}
	return s.texts[blob], nil
}
