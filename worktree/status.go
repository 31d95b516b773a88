package worktree

import (
	"context"
	"regexp"
	"strings"
	"sync"
)

// status is what git status says about a checkout.
type status struct {
	head       OID // empty on a branch with no commit
	branch     string
	staged     []string
	changed    []string // different from the index, or untracked
	deleted    []string
	unmerged   []string
	nested     []string // untracked repositories, and submodules with uncommitted files
	ignored    []string
	submodules []string        // those among changed
	untracked  map[string]bool // those of changed that the index lacks
	closed     []string        // directories that git could not open
}

// closedDirectory matches the only sign that git gives of leaving a directory out.
var closedDirectory = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^warning: could not open directory '(.*)/': Permission denied$`)
})

func readStatus(ctx context.Context, git runner, flags ...string) (status, error) {
	var warnings string
	git.warnings = &warnings
	records, err := git.records(ctx, append([]string{"status", "--porcelain=v2", "-z", "--no-renames"}, flags...)...)
	if err != nil {
		return status{}, err
	}
	s := status{untracked: map[string]bool{}}
	for _, match := range closedDirectory().FindAllStringSubmatch(warnings, -1) {
		s.closed = append(s.closed, match[1])
	}
	for _, record := range records {
		switch kind, rest := record[0], record[2:]; kind {
		case '#':
			switch key, value, _ := strings.Cut(rest, " "); {
			case key == "branch.oid" && value != "(initial)":
				s.head = OID(value)
			case key == "branch.head":
				s.branch = value
			}
		case '!':
			s.ignored = append(s.ignored, rest)
		case '?':
			if dir, ok := strings.CutSuffix(rest, "/"); ok {
				s.nested = append(s.nested, dir)
			} else {
				s.changed, s.untracked[rest] = append(s.changed, rest), true
			}
		case 'u':
			s.unmerged = append(s.unmerged, strings.SplitN(rest, " ", 10)[9])
		case '1':
			s.addTracked(strings.SplitN(rest, " ", 8))
		}
	}
	return s, nil
}

func (s *status) addTracked(fields []string) {
	inIndex, onDisk, submodule, path := fields[0][0], fields[0][1], fields[1], fields[7]
	if inIndex != '.' {
		s.staged = append(s.staged, path)
	}
	if strings.ContainsAny(submodule, "MU") {
		s.nested = append(s.nested, path)
	}
	switch onDisk {
	case '.':
	case 'D':
		s.deleted = append(s.deleted, path)
	default:
		s.changed = append(s.changed, path)
		if onDisk == 'M' && submodule[0] == 'S' {
			s.submodules = append(s.submodules, path)
		}
	}
}
