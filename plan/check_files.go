package plan

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/ownership"
	"sluice/plain"
)

// The checks on the files that a plan names.

// Limits on reviewers.
const (
	MaxReviewers  = 10
	MaxRubricSize = 64 << 10
)

func (r *reading) checkContext() {
	for _, name := range r.Context {
		if path, ok := r.locate(r.where["context/"+name], "context file", name); ok {
			if _, err := plain.ReadFile(path, 0, 0); err != nil && !errors.Is(err, plain.ErrTooBig) {
				r.add(r.where["context/"+name], "the context file %s %v.", name, err)
			}
		}
	}
}

func (r *reading) checkContracts() {
	for _, contract := range r.Contracts {
		at := r.where["contract/"+contract.Name]
		if len(contract.Paths) == 0 && contract.Text == "" && contract.Check == "" {
			r.add(at, "the contract %s is empty. Give it paths or text.", contract.Name)
		}
		for n, pattern := range contract.Paths {
			if err := ownership.Validate(pattern); err != nil {
				r.add(at.at("paths").item(n), "%v.", err)
			} else if name, missing := r.missing(pattern); missing {
				r.add(at.at("paths").item(n), "the contract file %s doesn't exist. Create it, or describe the interface under text.", name)
			}
		}
	}
}

// checkReviewers also reads their rubrics.
func (r *reading) checkReviewers() {
	if n := len(r.Review.Reviewers); n == 0 || n > MaxReviewers {
		r.add(r.key("review.reviewers"), "reviewers needs at least one name, up to the limit of %d.", MaxReviewers)
		return
	}
	for n, name := range r.Review.Reviewers {
		at := r.key("review.reviewers").item(n)
		switch {
		case slices.Index(r.Review.Reviewers, name) < n:
			r.add(at, "the reviewer %s is listed twice.", name)
		case slices.Contains(BuiltInReviewers(), name):
		case filepath.Ext(name) == "":
			r.add(at, "unknown reviewer %.60q. Choose security, tests or design, or give the path of a Markdown file.", name)
		default:
			r.readRubric(at, name)
		}
	}
}

func (r *reading) missing(pattern string) (string, bool) {
	for _, name := range ownership.Anchors(pattern) {
		if !exists(filepath.Join(r.Sources.Root, name)) {
			return name, true
		}
	}
	return "", false
}

// locate finds a file that is sent to agents. Only the personal config may
// point outside the repository: a cloned plan must not pick up private files.
func (r *reading) locate(at keyPos, what, name string) (string, bool) {
	path := r.Locate(name)
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, os.ErrNotExist) {
		r.add(at, "the %s %s doesn't exist. Create it, or take it out of the plan.", what, name)
		return "", false
	}
	root, _ := filepath.EvalSymlinks(r.Sources.Root)
	if err == nil && !strings.HasPrefix(target, root+"/") && at.file.name != r.shorten(r.Sources.Config) {
		r.add(at, "the %s %s is outside the repository. Only the personal config may name such a file.", what, name)
		return "", false
	}
	return path, true
}

// Locate returns the absolute path of a file that the plan names.
func (p *Plan) Locate(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(name, "~/") {
		return filepath.Join(home, name[1:])
	}
	return filepath.Join(p.Sources.Root, name)
}

func (r *reading) readRubric(at keyPos, name string) {
	path, ok := r.locate(at, "rubric", name)
	if !ok {
		return
	}
	data, err := plain.ReadFile(path, MaxRubricSize, 0)
	text, badLine := plain.Decode(data)
	switch {
	case err != nil:
		r.add(at, "the rubric %s %v.", name, err)
	case badLine > 0:
		r.add(at, "line %d of the rubric %s is not UTF-8 text. Save the file as UTF-8.", badLine, name)
	case strings.TrimSpace(text) == "":
		r.add(at, "the rubric %s is empty. Say in it what the reviewer should look for.", name)
	case r.Review.Rubrics == nil:
		r.Review.Rubrics = map[string]string{}
		fallthrough
	default:
		r.Review.Rubrics[name] = strings.TrimSpace(text)
	}
}
