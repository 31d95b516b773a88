package testfile

import (
	"cmp"
	"go/format"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// restorer puts one file's weakened parts back.
type restorer struct {
	versions
	became    map[*node]*node
	helpers   []string // as skippingHelpers lists them
	elsewhere []string // as definedBeside lists them

	remarks []string
	line    int
	edits   []edit // to the new text
}

type edit struct {
	span
	text string
}

func (r *restorer) replace(now, old *node) {
	e := edit{span: now.span}
	if old != nil {
		e.text = endLine(old.text())
	}
	r.edits = append(r.edits, e)
}

func (r *restorer) insert(at int, text string) {
	if at > 0 && r.New[at-1] != '\n' {
		text = "\n" + text
	}
	r.edits = append(r.edits, edit{span{at, at}, endLine(text)})
}

func endLine(text string) string { return strings.TrimSuffix(text, "\n") + "\n" }

// apply makes edits. Of two that overlap, the outer one wins.
func apply(text string, edits []edit) string {
	edits = slices.Clone(edits)
	width := func(e edit) int {
		if e.start == e.end {
			return len(text) + 1 // an insertion comes before what starts at its place
		}
		return e.end - e.start
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, width(b)-width(a)) })
	var out strings.Builder
	at := 0
	for _, e := range edits {
		if e.start >= at {
			out.WriteString(text[at:e.start] + e.text)
			at = e.end
		}
	}
	return out.String() + text[at:]
}

// reinsert adds the tests that are gone from one group to its new version.
func (r *restorer) reinsert(old, now *node, gone []*node) {
	for _, child := range old.children {
		if !slices.Contains(gone, child) && !slices.ContainsFunc(child.all(testCase), func(n *node) bool { return slices.Contains(gone, n) }) {
			continue
		}
		at := slices.IndexFunc(now.children, func(n *node) bool { return n.name == child.name })
		switch {
		case at >= 0 && child.kind == group && now.children[at].kind == group &&
			!gained(child.skips(r.helpers), now.children[at].skips(r.helpers)):
			r.reinsert(child, now.children[at], gone)
		case at >= 0 && r.old.lang != javascript: // the name can't be there twice
			r.replace(now.children[at], child)
		default:
			r.insert(now.insertionPoint(), r.withoutSurvivors(child, nil))
		}
	}
}

// withoutSurvivors returns an old node's text without the tests that live on elsewhere.
func (r *restorer) withoutSurvivors(old *node, more []*node) string {
	var cuts []edit
	for _, n := range slices.Concat(old.all(testCase), more) {
		if r.became[n] != nil || n.kind == support {
			cuts = append(cuts, edit{span: span{n.start - old.start, n.end - old.start}})
		}
	}
	return apply(old.text(), cuts)
}

func (r *restorer) spliced() string {
	var text string
	if r.Deleted {
		moved := slices.DeleteFunc(r.old.root.all(support), func(n *node) bool { return !slices.Contains(r.elsewhere, n.name) })
		text = r.withoutSurvivors(r.old.root, moved)
	} else {
		r.reinsertHelpers()
		text = apply(r.New, r.edits)
	}
	if r.old.lang == golang {
		return fixGoImports(parse(r.Path, text), r.old, r.now)
	}
	return text
}

// reinsertHelpers adds the imports and helpers that went with the tests that are put back.
func (r *restorer) reinsertHelpers() {
	defined, used := map[string]bool{}, map[string]bool{}
	define := func(names []string) {
		for _, name := range names {
			defined[name] = true
		}
	}
	use := func(text string) {
		for _, name := range identifier().FindAllString(text, -1) {
			used[name] = true
		}
	}
	define(r.elsewhere)
	for _, n := range r.now.root.all(support) {
		define(n.defines)
	}
	for _, e := range r.edits {
		use(e.text)
	}
	helpers, texts := r.old.supportForTests(), map[*node]string{}
	for grown := true; grown; {
		grown = false
		for _, n := range helpers {
			if n.imports && n.file.lang == golang || r.old.lang == rust && r.now.counterpart(n.parent) == nil && n.parent.parent != nil ||
				!slices.ContainsFunc(n.defines, func(name string) bool { return used[name] && !defined[name] }) {
				continue
			}
			if texts[n], grown = n.text(), true; n.imports {
				texts[n] = withoutNames(texts[n], defined)
			}
			define(n.defines)
			use(n.code())
		}
	}
	restored := r.edits
	r.edits = nil
	for _, n := range helpers {
		into := r.now.root
		if n.parent.parent != nil {
			into = r.now.counterpart(n.parent)
		}
		if texts[n] != "" && into != nil {
			at := into.insertionPoint()
			if first := slices.IndexFunc(into.children, func(child *node) bool { return child.kind != support }); first >= 0 {
				at = into.children[first].start
			}
			r.insert(at, texts[n])
		}
	}
	r.edits = append(r.edits, restored...)
}

// withoutNames takes names out of an import's braces, since importing one twice is an error.
func withoutNames(statement string, names map[string]bool) string {
	before, rest, opened := strings.Cut(statement, "{")
	list, after, closed := strings.Cut(rest, "}")
	if !opened || !closed {
		return statement
	}
	items := slices.DeleteFunc(strings.Split(list, ","), func(item string) bool {
		words := strings.Fields(item)
		return len(words) == 0 || names[words[len(words)-1]]
	})
	return before + "{" + strings.Join(items, ",") + "}" + after
}

var (
	goImport       = lazy(`([\w.]+[ \t]+)?"([^"]+)"`)
	goMajorVersion = lazy(`[/.]v\d+$`)
)

// fixGoImports gives s the imports of both versions that it uses: Go refuses an unused one.
func fixGoImports(s *source, versions ...*source) string {
	var specs []string
	for i, version := range versions {
		for _, n := range version.root.children {
			if !n.imports {
				continue
			}
			for _, spec := range goImport().FindAllStringSubmatch(strings.Replace(n.of(version.bare), "import", "", 1), -1) {
				name := cmp.Or(strings.TrimSpace(spec[1]), strings.TrimPrefix(path.Base(goMajorVersion().ReplaceAllString(spec[2], "")), "go-"))
				// A name that even its own version doesn't use is blank, a dot or a wrong guess.
				unknown := !usesPackage(version, name) && (i == len(versions)-1 || versions[len(versions)-1].text == "")
				if (unknown || usesPackage(s, name)) && !slices.Contains(specs, spec[0]) {
					specs = append(specs, spec[0])
				}
			}
		}
	}
	var edits []edit
	for _, n := range s.root.children {
		if n.imports {
			edits = append(edits, edit{span: n.span})
		} else if n.name == "package" && len(specs) > 0 {
			edits = append(edits, edit{span{n.end, n.end}, "\nimport (\n\t" + strings.Join(specs, "\n\t") + "\n)\n"})
		}
	}
	text := apply(s.text, edits)
	if formatted, err := format.Source([]byte(text)); err == nil {
		return string(formatted)
	}
	return text
}

func usesPackage(s *source, name string) bool {
	parts := strings.Split(s.code, name+".")
	return slices.ContainsFunc(parts[:len(parts)-1], func(before string) bool {
		last, _ := utf8.DecodeLastRuneInString(before)
		return strings.HasSuffix(before, "...") || last != '.' && last != '_' && !unicode.IsLetter(last) && !unicode.IsDigit(last)
	})
}

// withOldRustTests returns the new code with the old tests.
func (r *restorer) withOldRustTests(spliced string) string {
	var edits []edit
	for _, n := range r.now.root.children {
		if n.kind != support && (n.kind == testCase || strings.Contains(n.name, "test")) {
			edits = append(edits, edit{span: n.span})
		} else if n.kind == group || strings.Contains(n.code(), "#![cfg(") {
			return spliced // tests and code share a module, or the whole file is conditional
		}
	}
	text := endLine(apply(r.New, edits))
	for _, n := range r.old.root.children {
		if n.kind != support {
			text += endLine(n.text())
		}
	}
	return text
}
