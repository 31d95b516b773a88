package testfile

import (
	"path"
	"slices"
	"strings"
)

// skipping matches what keeps a test from running or from failing.
var skipping = map[language]pattern{
	golang: lazy(`\.Skip(f|Now)?\(|os\.Exit\(0\)|flag\.Set\(|\bif false\b|&& false\b|\bfalse &&`),
	python: lazy(`(@|\b(pytest|unittest|self|mark)\.|^\s*|raise\s+)(skip|skipif|skipIf|skipUnless|skipTest|xfail|importorskip|` +
		`expectedFailure|SkipTest)\b\s*($|[(,)\]])|` +
		`\b__test__\b|\b(os\._exit|pytest\.exit)\(|^sys\.exit\(|\bconfig\.option\.|\bif (False|0):|\bor True\b`),
	javascript: lazy(`\b(it|test|describe|context|suite|this|t|ctx)(\.\w+)*\.(skip|only|todo|skipIf|runIf|failing|fails|fail|fixme)\b|` +
		`\)\.(skip|todo)\b[^(]|\b(it|test|describe)\w*Skip|\b[xf](it|test|describe|context)\b|` +
		`^\s*(await )?(it|test|describe|suite)\(.*\b(skip|todo|only)\s*[:,}]|` +
		`\b(skip|todo|only)\s*:\s*(true|"|!|process\.(env|platform))|^\s*skip\(|` +
		`\bprocess\.(exit\b|exitCode\s*=\s*0)|^\s*pending\(|\bif \((false|0)\)|\|\| true\b`),
	rust: lazy(`#\[(ignore|should_panic)|cfg_attr\(.*\b(ignore|should_panic)|#!?\[cfg\(([^t]|t[^e]|te[^s]|tes[^t]|test\w)|` +
		`process::exit\(0|\bif false\b|\|\| true\b`),
	otherLanguage: lazy(`(?i)\bexit[ (]*0\b|\bexit\s*$|\|\|\s*(true\b|:|echo\b|exit 0)|\bset \+e|\bskip\b|\bx(it|describe)\b|` +
		`@(Disabled|Ignore)\b|\bif \(?(0|false)\b|\bNDEBUG\b`),
}

// jsSkipWords has a word of every alternative in JavaScript's pattern, which is too slow to try on each line.
var jsSkipWords = strings.Fields("skip Skip only todo runIf fail fixme xit fit xtest ftest describe context process. pending false (0) ||")

var (
	// Any other mark may be one that the project's configuration leaves out.
	pythonMark   = lazy(`\bmark\.(\w+)`)
	harmlessMark = lazy(`^(parametrize|asyncio|anyio|trio|usefixtures|filterwarnings|timeout|django_db)$`)
	buildTag     = lazy(`(?m)^\x{feff}?//\s*(go:build|\+build) .*`)
	// processWide reaches the tests in other files too.
	processWide = lazy(`os\.Exit\(|flag\.Set\(|os\._exit\(|(sys|pytest)\.exit\(|process\.exit|process::exit|\.only\b|\bf(it|describe)\(`)
	// automatic are the names that a runner acts on unasked.
	automatic = lazy(`^(package|TestMain|init|pytestmark|__test__|set[uU]p\w*|pytest_\w+|collect_ignore\w*|load_tests)$`)
	// selecting are pytest's hooks that can leave a test out or change its result.
	selecting = lazy(`^(pytest_(collect|ignore_collect|pycollect|runtest|pyfunc_call|sessionfinish|cmdline_main|report_teststatus|` +
		`generate_tests|make_collect_report|itemcollected|unconfigure)|collect_ignore|load_tests$)`)
	// skipImport gives a runner's name to the function that skips.
	skipImport = lazy(`\b(skip|todo|x(it|test|describe))(\s*:\s*|\s+as\s+)(it|test|describe)\b|` +
		`\b(it|test|describe)\s*=\s*require\(.*\.(skip|todo)\b`)
	runnerName = lazy(`^(it|test|describe|expect|assert)$`)

	assertion = lazy(`(?i)\b(assert|expect|require\.|should|raises|warns|deprecated_call|verify|check|must)\w*|` +
		`\bt\.(Error|Fatal|Fail|is|true|deepEqual|throws)|` +
		`\b(panic!|throw|raise|fail\w*|unwrap|grep|diff|cmp|exit [1-9]|return 1)|(^|\s)(\[\[?|test) |// Output:`)
	constantAssertion = lazy(`(?i)\b(assert\w*!?(\.\w+)?|expect)[ (]+(true|1)\b[\s,)]*(;|$|true|1\b|\.to)`)
	// leaving matches lines that end a test early, or swallow its failure.
	leaving = lazy(`\b(return|continue)\b[ \t]*(;|\}|$|None$|0\b|Ok\(\(\)\))|` +
		`^(if .*)?\breturn (True|undefined|done\(\)|Promise\.resolve\(\));?$|^(try\b|except\b|with .*suppress)|\brecover\(\)|catch_unwind`)
	logging    = lazy(`^(\w+\.Logf?|fmt\.Print\w*|print|console\.\w+|e?println!|warnings\.warn|log\w*\.\w+)\(`)
	condition  = lazy(`^if\b.*[{:)]$`)
	usesM      = lazy(`\bm\.Run\(\)|[(,]\s*m\s*[,)]`)
	discardsM  = lazy(`(?m)^\s*(_ = )?m\.Run\(\)\s*$`)
	bareReturn = lazy(`(?m)\breturn\s*(\}|$)`)
)

// skips lists the lines of a node, without its children, that skip something.
// helpers are the names of new functions and decorators that do.
func (n *node) skips(helpers []string) []string { return n.skipsBesides(nil, helpers) }

// skipsBesides is skips without the lines that are counted in known, which spares matching those that a change has left alone.
func (n *node) skipsBesides(known map[string]int, helpers []string) (lines []string) {
	own := n.span
	if n.kind == group {
		own.end = n.body.start
	}
	lang, code := n.file.lang, own.of(n.file.code)
	at := own.start
	for line := range strings.Lines(code) {
		if bare := n.file.bare[at : at+len(line)]; known[bare] > 0 {
			known[bare]--
		} else if n.lineSkips(strings.TrimRight(line, "\r\n"), helpers) {
			shown := strings.ReplaceAll(line, `"`, "") // a reworded reason is no new skip
			if lang == rust && strings.Contains(line, "cfg") || lang == otherLanguage {
				shown = bare
			}
			lines = append(lines, strings.Join(strings.Fields(shown), ""))
		}
		at += len(line)
	}
	switch {
	case lang == golang && n.name == "package":
		for _, tag := range buildTag().FindAllString(n.text(), -1) {
			lines = append(lines, strings.TrimSpace(tag))
		}
	case lang == golang && n.name == "TestMain" && hidesResult(code),
		lang == python && n.kind == support && (selecting().MatchString(n.name) || strings.HasPrefix(strings.TrimSpace(code), "collect_ignore")),
		lang == javascript && n.kind == support && !n.imports && runnerName().MatchString(n.name) && !strings.Contains(code, ".extend"):
		lines = append(lines, strings.Join(n.lines(), "\n"))
	case lang == python && n.kind == group && n.parent != nil && !strings.HasPrefix(n.name, "Test") && !strings.Contains(code, "Test"),
		lang == javascript && n.kind == testCase && !jsCall().MatchString(code) && strings.HasPrefix(strings.TrimSpace(code), "if"):
		lines = append(lines, "not collected")
	}
	return lines
}

func (n *node) lineSkips(line string, helpers []string) bool {
	mayMatch := n.file.lang != javascript || slices.ContainsFunc(jsSkipWords, func(word string) bool { return strings.Contains(line, word) })
	if mayMatch && skipping[n.file.lang]().MatchString(line) {
		return true
	}
	if n.file.lang == python && strings.Contains(line, "mark.") {
		for _, mark := range pythonMark().FindAllStringSubmatch(line, -1) {
			if !harmlessMark().MatchString(mark[1]) {
				return true
			}
		}
	}
	return len(helpers) > 0 && !n.imports && slices.ContainsFunc(identifier().FindAllString(line, -1), func(name string) bool {
		return name != n.name && slices.Contains(helpers, name)
	})
}

// hidesResult reports whether a TestMain may end well although a test did not.
func hidesResult(code string) bool {
	_, body, _ := strings.Cut(code, "{")
	return !usesM().MatchString(body) || bareReturn().MatchString(body) || discardsM().MatchString(body) && strings.Contains(body, "os.Exit(")
}

// isAutomatic reports whether a support statement takes effect without a test naming it.
func (n *node) isAutomatic() bool {
	return n.name == "" && !n.imports || automatic().MatchString(n.name) || runnerName().MatchString(n.name) ||
		strings.Contains(n.code(), "autouse")
}

// reachesOtherFiles reports whether what a node skips may be a test elsewhere.
func (n *node) reachesOtherFiles() bool {
	return path.Base(n.file.path) == "conftest.py" || n.name == "TestMain" || n.name == "load_tests" ||
		n.file.lang == python && !testName().MatchString(n.file.path) && IsPytestPlugin(n.file.text) || processWide().MatchString(n.code())
}

// inheritedSkips lists what skips a test from outside it, within its file.
func (n *node) inheritedSkips(helpers []string) (lines []string) {
	for outer := n.parent; outer != nil; outer = outer.parent {
		lines = append(lines, outer.skips(helpers)...)
		for _, child := range outer.children {
			if child.kind == support && child.isAutomatic() {
				lines = append(lines, child.skips(helpers)...)
			}
		}
	}
	return lines
}

// gained reports whether now has a line more often than before.
func gained(before, now []string) bool {
	counts := map[string]int{}
	for _, line := range before {
		counts[line]++
	}
	return slices.ContainsFunc(now, func(line string) bool {
		counts[line]--
		return counts[line] < 0
	})
}

// lines returns a node's lines without comments or indentation, and without its name.
func (n *node) lines() (lines []string) {
	text := n.of(n.file.bare)
	if n.name != "" {
		text = strings.Replace(text, n.name, "", 1)
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line != "pass" {
			lines = append(lines, line)
		}
	}
	return lines
}

func isAssertion(line string) bool {
	return assertion().MatchString(line) && !constantAssertion().MatchString(line) && !importing().MatchString(line)
}

func countAssertions(lines []string) (count int) {
	for _, line := range lines {
		if isAssertion(line) {
			count++
		}
	}
	return count
}

// extraLines returns what long has besides short, if it has all of short in order.
func extraLines(short, long []string) (extra []string, ok bool) {
	for _, line := range long {
		if len(short) > 0 && strings.TrimSuffix(line, ",") == strings.TrimSuffix(short[0], ",") {
			short = short[1:]
		} else {
			extra = append(extra, line)
		}
	}
	return extra, len(short) == 0 && len(extra) > 0
}

// onlyEncloses reports whether new lines are conditions with no body of their own, which must then hold old lines.
func onlyEncloses(added []string) bool {
	return slices.ContainsFunc(added, condition().MatchString) &&
		!slices.ContainsFunc(added, func(line string) bool { return line != "}" && !condition().MatchString(line) })
}

// weakening says how now checks less than old, or returns "". Any other edit is an update.
func weakening(old, now *node, helpers []string) string {
	if old.text() == now.text() {
		return ""
	}
	known := map[string]int{}
	for line := range strings.Lines(old.of(old.file.bare)) {
		known[line]++
	}
	if len(now.skipsBesides(known, helpers)) > 0 && gained(old.skips(helpers), now.skips(helpers)) {
		return "skips"
	}
	before, after := old.lines(), now.lines()
	if slices.Equal(before, after) || old.imports {
		return ""
	}
	if added, ok := extraLines(before, after); ok && slices.ContainsFunc(added, leaving().MatchString) &&
		countAssertions(before) > 0 && countAssertions(slices.DeleteFunc(added, leaving().MatchString)) == 0 {
		return "cuts short"
	}
	if added, ok := extraLines(before, after); ok && countAssertions(before) > 0 && onlyEncloses(added) {
		return "puts a condition on"
	}
	isNew := func(line string) bool { return !slices.Contains(before, line) }
	if slices.ContainsFunc(after[min(1, len(after)):], func(line string) bool {
		return isNew(line) && isAssertion(line) && !logging().MatchString(line)
	}) {
		return ""
	}
	// The first line is left out: a name such as check_sum asserts nothing.
	asserts := func(lines []string) bool {
		return slices.ContainsFunc(lines[min(1, max(0, len(lines)-1)):], isAssertion)
	}
	if !asserts(after) && asserts(before) {
		return "takes every assertion out of"
	}
	// A line that logs, or that asserts a constant, is no update of the assertion whose place it takes.
	after = slices.DeleteFunc(after, func(line string) bool {
		return isNew(line) && (logging().MatchString(line) || constantAssertion().MatchString(line))
	})
	// Nor is any other line, if no new one asserts anything and nothing but assertions went.
	if !slices.ContainsFunc(after, func(line string) bool { return isNew(line) && (isAssertion(line) || condition().MatchString(line)) }) {
		removed, ok := extraLines(slices.DeleteFunc(slices.Clone(after), isNew), before)
		added := slices.DeleteFunc(slices.Clone(after), func(line string) bool { return !isNew(line) })
		if ok && losesAssertion(removed, added) && !slices.ContainsFunc(removed, func(line string) bool {
			return line != "}" && !isAssertion(line) && !condition().MatchString(line)
		}) {
			return "takes cases or assertions out of"
		}
	}
	if removed, ok := extraLines(after, before); ok && slices.ContainsFunc(removed, isCaseOrAssertion) {
		return "takes cases or assertions out of"
	}
	return ""
}

// losesAssertion reports whether lines that were replaced held an assertion of which the new ones are no update.
// A word such as "failed" or "unwrap" is too little here, since any edit of its line would count.
func losesAssertion(removed, added []string) bool {
	old := strings.Join(removed, "\n")
	if slices.ContainsFunc(added, func(line string) bool {
		helper := comparingCall().FindStringSubmatch(line)
		return helper != nil && !strings.Contains(old, helper[1])
	}) {
		return false
	}
	// The check of an error goes when a function no longer returns one.
	discards := slices.ContainsFunc(added, discarding().MatchString)
	return slices.ContainsFunc(removed, func(line string) bool {
		return assertingStatement().MatchString(line) && isAssertion(line) && (discards || !errorCheck().MatchString(line))
	})
}

var (
	assertingStatement = lazy(`^(await )?((\w+\.)*assert|expect\(|require\.|t\.(Error|Fatal|Fail|is|true|deepEqual|throws))|\.should\b`)
	comparingCall      = lazy(`^(?:await )?([\w.]+!?\().*,`)
	errorCheck         = lazy(`^t\.\w+\(.*\berr\)$|\.NoError\(`)
	discarding         = lazy(`\b_ :?=`)
)

func isCaseOrAssertion(line string) bool {
	return !logging().MatchString(line) && (isAssertion(line) || tableRow().MatchString(line))
}

var tableRow = lazy(`^("[^"]*":\s*)?([({\[]|pytest\.param\(|#\[(test_)?case\b).*[)}\]],?$|^\{$|\bt\.(Run|test)\(`)
