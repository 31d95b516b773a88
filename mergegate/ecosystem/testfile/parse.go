package testfile

import (
	"slices"
	"strings"
)

type kind int

const (
	support  kind = iota // an import, a helper, a fixture or any other statement
	testCase             // one test
	group                // a file, class, module or describe block
)

// source is one version of a file.
type source struct {
	path       string
	lang       language
	text       string
	bare, code string // as blank returns them
	root       *node
}

// node is a statement.
type node struct {
	span
	file     *source
	kind     kind
	name     string   // empty for a statement that declares nothing
	defines  []string // the names that it makes available
	imports  bool
	body     span // only of a group
	parent   *node
	children []*node
}

const declaration = `\s*(?:#\[.*\]\s*)?(?:(?:export|default|pub(?:\(\w+\))?|async|unsafe)\s+)*` +
	`(?:func(?:\s*\([^)]*\))?|def|class|function\*?|const|let|var|type|fn|static|struct|enum|mod|macro_rules!)\s+([\pL_$][\pL\pN_$]*)`

var (
	identifier = lazy(`[\pL_$][\pL\pN_$]*`)
	importing  = lazy(`^\s*(import\b|from\s+\S+\s+import\b|(pub\s+)?use\s|(const|let|var)\s[^=]*=\s*require\()`)
	declaring  = lazy(`(?m)^` + declaration)
	// Most statements declare nothing, and this one finds that out without reading them to their end.
	declaringFirst = lazy(`^` + declaration)
	assigning      = lazy(`^\s*([\pL_][\pL\pN_]*)\s*(:[^=\n]+)?\+?=[^=]`)
	goBlock        = lazy(`^\s*(var|const|type)\s*\(`)
	goEntry        = lazy(`(?m)^\t([\pL_][\pL\pN_]*)`)

	goTest        = lazy(`^\s*func (Test|Fuzz)([^a-z(][^(]*)?\(\s*\w*\s*\*testing\.[TF]\s*\)|^\s*func \([^)]*\) Test\w*\(\)`)
	goOutput      = lazy(`(?i)//\s*(unordered )?output:`)
	pythonClass   = lazy(`(?m)^\s*class\s(?s:.*?):[ \t\r]*\n`)
	pythonFixture = lazy(`^\s*(@.*\s*)*@(\w+\.)?fixture\b`)
	rustTest      = lazy(`#\[(\w+::)*(test|rstest|test_case|quickcheck)\b`)
	rustTestMod   = lazy(`cfg\(test\)`)
	jsCall        = lazy(`^\s*(?:await\s+)?(?:Deno\.|t\.)?[xf]?(describe|context|suite|it|test|specify)` +
		`(?:((?:\.\w+)*)\s*[("]|[A-Z]\w*\(\s*"+,\s*(?:async\s*)?(?:function|\())`)
	jsNested     = lazy(`(^|[^.\w])(describe|it|test)(\.\w+)*\s*\(\s*"`)
	jsTitle      = lazy(`\(\s*("+)\s*,`)
	jsTableTitle = lazy(`[)"]\(\s*("+)`)
	jsSetting    = lazy(`\.(before|after|use|extend|setTimeout|configure)`)
)

func parse(file, text string) *source {
	s := &source{path: file, lang: languageOf(file), text: text}
	s.bare, s.code = blank(s.lang, text)
	whole := span{0, len(text)}
	s.root = &node{span: whole, file: s, kind: group, body: whole}
	if s.lang != otherLanguage {
		s.root.divide()
	}
	return s
}

func (n *node) divide() {
	for _, statement := range statements(n.file.code, n.body) {
		child := &node{span: statement, file: n.file, parent: n}
		child.declare()
		child.classify()
		n.children = append(n.children, child)
	}
}

func (n *node) text() string { return n.of(n.file.text) }
func (n *node) code() string { return n.of(n.file.code) }

func (n *node) declare() {
	code := n.code()
	opening := strings.TrimSpace(code)
	switch {
	case importing().MatchString(code):
		n.imports, n.defines = true, identifier().FindAllString(code, -1)
		return
	case n.file.lang == golang && goBlock().MatchString(code):
		for _, entry := range goEntry().FindAllStringSubmatch(code, -1) {
			n.defines = append(n.defines, entry[1])
		}
	case n.file.lang == python && assigning().MatchString(code):
		n.defines = assigning().FindStringSubmatch(code)[1:2]
	case n.file.lang == golang && strings.HasPrefix(opening, "package"):
		n.name = "package"
	default:
		declared := declaringFirst
		if strings.HasPrefix(opening, "@") || strings.HasPrefix(opening, "#") {
			declared = declaring
		}
		if match := declared().FindStringSubmatch(code); match != nil {
			n.defines = match[1:2]
		}
	}
	if len(n.defines) > 0 {
		n.name = n.defines[0]
	}
}

func (n *node) classify() {
	code := n.code()
	declares := func(keyword string) bool {
		return n.name != "" && strings.Contains(declaring().FindString(code), keyword+" "+n.name)
	}
	switch n.file.lang {
	case golang:
		if goTest().MatchString(code) || strings.HasPrefix(n.name, "Example") && goOutput().MatchString(n.text()) {
			n.kind = testCase
		}
	case python:
		if header := pythonClass().FindStringIndex(code); declares("class") && header != nil {
			n.open(span{n.start + header[1], n.end})
		} else if declares("def") && strings.HasPrefix(n.name, "test") && !pythonFixture().MatchString(code) {
			n.kind = testCase
		}
	case rust:
		body, braced := lastBraces(n.file.code, n.span)
		if declares("mod") && braced {
			n.open(body)
		} else if declares("mod") && (rustTestMod().MatchString(code) || strings.HasPrefix(n.name, "test")) ||
			!declares("mod") && rustTest().MatchString(code) {
			n.kind = testCase // a module in another file, or a macro, counts as one test
		}
	case javascript:
		n.classifyCall(code)
	}
}

func (n *node) classifyCall(code string) {
	call := jsCall().FindStringSubmatch(code)
	if call == nil && (n.name != "" || !jsNested().MatchString(code)) || call != nil && jsSetting().MatchString(call[2]) {
		return
	}
	n.kind, n.name = testCase, n.title(call != nil && strings.HasSuffix(call[2], ".each"))
	if body, braced := lastBraces(n.file.code, n.span); braced && call != nil &&
		(slices.Contains([]string{"describe", "context", "suite"}, call[1]) || strings.Contains(call[2], "describe")) {
		n.open(body)
	}
}

// title is the string that a test's call starts with. After each(TABLE), that is the second call's.
func (n *node) title(hasTable bool) string {
	code, title := n.code(), jsTitle
	if hasTable {
		title = jsTableTitle
	}
	at := title().FindStringSubmatchIndex(code)
	if at == nil {
		return "a test"
	}
	return strings.Trim(n.text()[at[2]:at[3]], "\"'`")
}

// open makes n a group if there are tests in body.
func (n *node) open(body span) {
	n.body = body
	if n.divide(); slices.ContainsFunc(n.children, func(child *node) bool { return child.kind != support }) {
		n.kind = group
	} else {
		n.children = nil
	}
}

// all lists the nodes of a kind below n.
func (n *node) all(k kind) (found []*node) {
	for _, child := range n.children {
		if child.kind == k {
			found = append(found, child)
		}
		found = append(found, child.all(k)...)
	}
	return found
}

// key names a node within its file.
func (n *node) key() string {
	if n.parent == nil {
		return ""
	}
	return n.parent.key() + "\x00" + n.name
}

func (n *node) line() int {
	code := n.code()
	return 1 + strings.Count(n.file.text[:n.end-len(strings.TrimLeft(code, " \t\r\n"))], "\n")
}

// insertionPoint is where a test can be added to a group: at its end, but before a script starts its tests.
func (n *node) insertionPoint() int {
	at := n.body.end
	for _, child := range n.children {
		if child.startsTests() {
			return child.start
		}
		at = child.end
	}
	return at
}

func (n *node) startsTests() bool {
	return n.file.lang == python && n.name == "" && strings.Contains(n.code(), "unittest.main(")
}
