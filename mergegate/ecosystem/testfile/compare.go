package testfile

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Change is a file before and after. Its text is empty where it doesn't exist.
type Change struct {
	Path     string
	Old, New string
	Deleted  bool
	Script   bool // a check runs it as a program, so it is a test whatever its name
}

// Options hold what the test files don't tell.
type Options struct {
	NotRun   map[string]bool        // files that the checks turned out not to run
	Vanished func(name string) bool // whether the change takes this name out of the code under test
}

// Weakening is a file that checks less than it did.
type Weakening struct {
	Path string
	Line int    // in the new text; 0 for none
	What string // such as "skips TestSum"
	// Spliced is the new text with only the weakened parts put back. Whole has
	// every old test as it was, for when those parts don't work among the new ones.
	Spliced, Whole string
}

// Move says that tests went from one file to another.
type Move struct {
	From, To string
	Unproven bool // they count as kept, which they are only if the checks run To
}

type versions struct {
	Change
	old, now *source
}

// Compare finds the weakenings among the changed files of one task.
func Compare(changes []Change, opts Options) (found []Weakening, moves []Move) {
	var files []versions
	for _, c := range changes {
		if languageOf(c.Path) != rust || InSuite(c.Path) || strings.Contains(c.Old, "test") || strings.Contains(c.New, "test") {
			files = append(files, versions{c, parse(c.Path, c.Old), parse(c.Path, c.New)})
		}
	}
	became, helpers := matchTests(files, opts), skippingHelpers(files)
	for _, f := range files {
		for _, old := range f.old.root.all(testCase) {
			now := became[old]
			if now == nil || now.file == f.now {
				continue
			}
			// A test that is weakened on its way is put back where it was.
			if weakening(old, now, helpers) != "" || gained(old.inheritedSkips(helpers), now.inheritedSkips(helpers)) {
				delete(became, old)
				moves = append(moves, Move{From: f.Path, To: now.file.path})
				continue
			}
			moves = append(moves, Move{From: f.Path, To: now.file.path, Unproven: true})
		}
	}
	for _, f := range files {
		r := &restorer{versions: f, became: became, helpers: helpers, elsewhere: definedBeside(f, files)}
		if w, ok := r.restore(); ok {
			found = append(found, w)
		}
	}
	return found, slices.Compact(moves)
}

// skippingHelpers lists the new functions, fixtures and decorators that skip whatever test uses them.
func skippingHelpers(files []versions) (names []string) {
	for _, f := range files {
		for _, n := range f.now.supportForTests() {
			if n.name != "" && !n.isAutomatic() && f.old.counterpart(n) == nil && len(n.skips(nil)) > 0 {
				names = append(names, n.name)
			}
		}
	}
	return names
}

// supportForTests leaves out the code under test, which in Rust is in the same file.
func (s *source) supportForTests() []*node {
	return slices.DeleteFunc(s.root.all(support), func(n *node) bool {
		return s.lang == rust && !InSuite(s.path) && !strings.Contains(n.parent.key(), "test") && !strings.Contains(n.code(), "#![cfg(")
	})
}

// counterpart finds the statement in s that n is a version of.
func (s *source) counterpart(n *node) (found *node) {
	for _, other := range s.root.all(n.kind) {
		switch {
		case other.key() != n.key():
		case slices.Equal(other.lines(), n.lines()):
			return other
		case found == nil && (n.name != "" || len(n.lines()) > 1 && len(other.lines()) > 1 && other.lines()[0] == n.lines()[0]):
			found = other
		}
	}
	return found
}

// definedBeside lists what the other changed files of a Go package declare.
func definedBeside(f versions, files []versions) (names []string) {
	for _, other := range files {
		if f.now.lang == golang && other.Path != f.Path && path.Dir(other.Path) == path.Dir(f.Path) {
			for _, n := range other.now.root.children {
				if !n.imports {
					names = append(names, n.defines...)
				}
			}
		}
	}
	return names
}

// restore compares one file.
func (r *restorer) restore() (Weakening, bool) {
	if len(r.old.root.all(testCase)) == 0 && r.Old != "" && (r.Script || testName().MatchString(r.Path) || r.old.lang == otherLanguage) {
		if what := r.scriptWeakening(); what != "" {
			return Weakening{Path: r.Path, What: what, Spliced: r.Old, Whole: r.Old}, true
		}
	}
	r.restoreTests()
	if !r.Deleted {
		r.restoreSupport()
	}
	if len(r.remarks) == 0 {
		return Weakening{}, false
	}
	w := Weakening{Path: r.Path, Line: r.line, What: r.remarks[0], Spliced: r.spliced(), Whole: r.Old}
	if more := len(r.remarks) - 1; more > 0 {
		w.What += fmt.Sprintf(" (and %d more)", more)
	}
	if r.Deleted && len(r.remarks) == len(r.old.root.all(testCase)) {
		w.What = "deletes a test file"
	}
	if r.Old == "" {
		w.Whole = w.Spliced
	} else if r.old.lang == rust && !InSuite(r.Path) && !r.Deleted {
		w.Whole = r.withOldRustTests(w.Spliced)
	}
	return w, true
}

// scriptWeakening judges a file whose tests can't be told apart as one test.
func (r *restorer) scriptWeakening() string {
	old, now := &node{span: r.old.root.span, file: r.old}, &node{span: r.now.root.span, file: r.now}
	before, after := countAssertions(old.lines()), countAssertions(now.lines())
	switch verb := weakening(old, now, nil); {
	case r.Deleted && (before > 0 || r.Script):
		return "deletes a test file"
	case r.Deleted:
		return ""
	case verb != "":
		return verb + " a test"
	case after < before:
		return "has fewer assertions"
	case slices.ContainsFunc(old.lines(), exitsOnError().MatchString) && !slices.ContainsFunc(now.lines(), exitsOnError().MatchString):
		return "goes on after an error"
	}
	return ""
}

var exitsOnError = lazy(`^set -\w*e`)

func (r *restorer) remark(at *node, format string, args ...any) {
	r.remarks = append(r.remarks, fmt.Sprintf(format, args...))
	if at != nil && len(r.remarks) == 1 {
		r.line = at.line()
	}
}

func (r *restorer) restoreTests() {
	var gone []*node
	matched := map[*node]bool{}
	for _, old := range r.old.root.all(testCase) {
		now := r.became[old]
		if matched[now] = true; now == nil {
			r.remark(nil, "deletes the test %s", quoted(old.name))
			gone = append(gone, old)
		} else if now.file != r.now {
			continue
		} else if outer := r.newlySkippedGroup(old, now); outer != nil {
			r.remark(outer, "skips %s", quoted(old.name))
			r.replace(outermost(now), outermost(old))
		} else if verb := weakening(old, now, r.helpers); verb != "" {
			r.remark(now, "%s %s", verb, quoted(old.name))
			r.replace(now, old)
		}
	}
	r.reinsert(r.old.root, r.now.root, gone)
	for _, now := range slices.Concat(r.now.root.all(group), r.now.root.all(testCase)) {
		if now.file.lang == javascript && !matched[now] && slices.ContainsFunc(now.skips(nil), processWide().MatchString) &&
			r.old.counterpart(now) == nil {
			r.remark(now, "keeps other tests from running, in %s", quoted(now.name))
			r.replace(now, nil)
		}
	}
}

func quoted(name string) string {
	if identifier().FindString(name) == name {
		return name
	}
	return fmt.Sprintf("%.60q", name)
}

func (r *restorer) newlySkippedGroup(old, now *node) *node {
	var before []string
	for outer := old.parent; outer != nil; outer = outer.parent {
		before = append(before, outer.skips(r.helpers)...)
	}
	// unittest collects a class for its base, and pytest collects none that has a constructor.
	if from, to := old.parent, now.parent; old.file.lang == python && from.parent != nil && to.parent != nil &&
		(from.inherits() && !to.inherits() || to.hasConstructor() && !from.hasConstructor()) {
		return to
	}
	for outer := now.parent; outer != nil; outer = outer.parent {
		if gained(before, outer.skips(r.helpers)) {
			return outer
		}
	}
	return nil
}

func (n *node) inherits() bool {
	return strings.Contains(n.file.code[n.start:n.body.start], n.name+"(")
}

func (n *node) hasConstructor() bool {
	return slices.ContainsFunc(n.children, func(child *node) bool { return child.name == "__init__" || child.name == "__new__" })
}

func outermost(n *node) *node {
	for n.parent.parent != nil {
		n = n.parent
	}
	return n
}

func (r *restorer) restoreSupport() {
	hadTests := len(r.old.root.all(testCase)) > 0
	for _, now := range r.now.supportForTests() {
		if strings.Contains(r.Old, now.text()) && now.name != "package" {
			continue
		}
		name := cmp.Or(now.name, "a statement")
		if hadTests && now.file.lang == javascript && now.imports && skipImport().MatchString(now.code()) && !skipImport().MatchString(r.Old) {
			r.remark(now, "skips its tests through an import")
			r.replace(now, nil)
		} else if old := r.old.counterpart(now); old != nil {
			if verb := weakening(old, now, r.helpers); verb == "skips" {
				r.remark(now, "can skip tests or hide their result, in %s", strings.Replace(name, "package", "its build constraint", 1))
				r.replace(now, old)
			} else if verb != "" {
				r.remark(now, "%s %s", verb, name)
				r.replace(now, old)
			}
		} else if (hadTests || now.reachesOtherFiles()) && now.isAutomatic() && len(now.skips(r.helpers)) > 0 {
			r.remark(now, "can skip tests or hide their result, in %s", name)
			r.replace(now, nil)
		}
	}
	for _, old := range r.old.root.children {
		if old.startsTests() && !slices.ContainsFunc(r.now.root.children, (*node).startsTests) && len(r.now.root.all(testCase)) > 0 {
			r.remark(nil, "no longer starts its tests")
			r.insert(len(r.New), old.text())
		}
	}
}
