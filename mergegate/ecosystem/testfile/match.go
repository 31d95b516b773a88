package testfile

import (
	"cmp"
	"slices"
	"strings"
)

var (
	token  = lazy(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[\pL\pN_$]+\s*\(?`)
	common = lazy(`^(?i:assert\w*|expect|require|should|to[A-Z]\w*|(strict|deep|deepStrict|not)?equal|ok|test(ing)?|` +
		`it|t|self|def|fn|func|function|` +
		`async|await|if|for|in|is|not|let|const|var|return|err|nil|got|want|error[f]?|fatal[f]?|pytest|mark|len|range|with|as)$`)
)

// content is what sets a test apart from others.
type content struct {
	features map[string]bool // its words, and each pair of neighbours
	calls    []string
}

func (n *node) content() content {
	c, previous := content{features: map[string]bool{}}, ""
	for _, word := range token().FindAllString(strings.Join(n.lines(), "\n"), -1) {
		word, called := strings.CutSuffix(word, "(")
		if word = strings.Trim(word, "\"' \t\n"); word == "" || common().MatchString(word) {
			continue
		}
		if called {
			c.calls = append(c.calls, word)
		}
		if c.features[word] = true; previous != "" {
			c.features[previous+"\x00"+word] = true
		}
		previous = word
	}
	return c
}

// similarity is Dice's coefficient, from 0 to 1.
func (c content) similarity(other content) float64 {
	shared := 0
	for feature := range c.features {
		if other.features[feature] {
			shared++
		}
	}
	if total := len(c.features) + len(other.features); total > 0 {
		return 2 * float64(shared) / float64(total)
	}
	return 1
}

const (
	renamedSimilarity = 0.6
	movedSimilarity   = 0.3 // for a test that kept its name
)

// matchTests finds what became of each old test. One that has no entry is gone.
func matchTests(files []versions, opts Options) map[*node]*node {
	became := map[*node]*node{}
	var missing, added []*node
	for _, f := range files {
		byKey := map[string][]*node{}
		now := f.now.root.all(testCase)
		for _, test := range now {
			byKey[test.key()] = append(byKey[test.key()], test)
		}
		taken := map[*node]bool{}
		for _, old := range f.old.root.all(testCase) {
			same := byKey[old.key()]
			if len(same) == 0 {
				missing = append(missing, old)
				continue
			}
			at := max(0, slices.IndexFunc(same, func(test *node) bool { return test.text() == old.text() }))
			if f.old.lang == python {
				at = len(same) - 1 // a later definition replaces an earlier one
			}
			became[old], taken[same[at]] = same[at], true
			byKey[old.key()] = slices.Delete(same, at, at+1)
		}
		if !opts.NotRun[f.Path] {
			added = append(added, slices.DeleteFunc(now, func(test *node) bool { return taken[test] })...)
		}
	}
	matchRenamed(missing, added, opts, became)
	return became
}

func matchRenamed(missing, added []*node, opts Options, became map[*node]*node) {
	if len(missing) == 0 {
		return
	}
	type candidate struct {
		old, now *node
		score    float64
	}
	contents := map[*node]content{}
	for _, test := range slices.Concat(missing, added) {
		contents[test] = test.content()
	}
	var candidates []candidate
	for _, old := range missing {
		for _, now := range added {
			score := contents[old].similarity(contents[now])
			// Two tests of different functions can look alike.
			otherSubject := func(call string) bool { return !contents[now].features[call] && !opts.Vanished(call) }
			switch {
			case old.file.lang != now.file.lang:
			case old.name == now.name && (score >= movedSimilarity || old.file.path == now.file.path):
				candidates = append(candidates, candidate{old, now, score + 1})
			case score >= renamedSimilarity && !slices.ContainsFunc(contents[old].calls, otherSubject):
				candidates = append(candidates, candidate{old, now, score})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	taken := map[*node]bool{}
	for _, c := range candidates {
		if became[c.old] == nil && !taken[c.now] {
			became[c.old], taken[c.now] = c.now, true
		}
	}
}
