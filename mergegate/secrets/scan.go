// Package secrets finds credentials in what a change adds, and masks them in text.
package secrets

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sluice/worktree"
)

// Hit is one credential in a file.
type Hit struct {
	Line  int
	What  string   // such as "a private key"
	Parts []string // the credential; a private key has one part for each of its lines
	Known bool     // it was found by its value, not by its format

	offset int
}

// In reports whether text holds the whole credential.
func (h Hit) In(text string) bool {
	return !slices.ContainsFunc(h.Parts, func(part string) bool { return !strings.Contains(text, part) })
}

// Added returns the credentials that a file has after a change and lacked
// before it, in order. Obvious dummies are left out.
func Added(path, before, after string, known Known) []Hit {
	hits := scanKeys(after)
	if !worktree.IsLockFile(path) && !strings.Contains(after, "\x00") {
		hits = append(hits, scanTokens(blankOldLines(before, after))...)
	}
	for value, name := range known {
		if at := strings.Index(after, value); at >= 0 && !isDummy(value) {
			hits = append(hits, Hit{What: "the value of " + name, Parts: []string{value}, Known: true, offset: at})
		}
	}
	hits = slices.DeleteFunc(hits, func(h Hit) bool { return h.In(before) })
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(a.offset-b.offset, strings.Compare(a.What, b.What)) })
	hits = slices.CompactFunc(hits, func(a, b Hit) bool { return a.offset == b.offset && a.Parts[0] == b.Parts[0] })
	line, counted := 1, 0
	for i := range hits {
		line += strings.Count(after[counted:hits[i].offset], "\n")
		hits[i].Line, counted = line, hits[i].offset
	}
	return hits
}

// blankOldLines keeps every offset as it is.
func blankOldLines(before, after string) string {
	if before == "" {
		return after
	}
	old := map[string]bool{}
	for line := range strings.Lines(before) {
		old[line] = true
	}
	var text strings.Builder
	for line := range strings.Lines(after) {
		if old[line] {
			line = strings.Repeat("\n", len(line))
		}
		text.WriteString(line)
	}
	return text.String()
}

func isDummy(value string) bool {
	value = strings.ToLower(value)
	words := []string{"example", "dummy", "placeholder", "changeme", "change-me", "change_me", "redacted", "your-", "your_", "xxxxxx", "*****"}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(value, word) })
}

// Mask hides the known values in text.
func (k Known) Mask(text string) string {
	// A value that holds a shorter one must go first, or its remainder would show.
	for _, value := range slices.SortedFunc(maps.Keys(k), func(a, b string) int { return len(b) - len(a) }) {
		text = strings.ReplaceAll(text, value, strings.Repeat("*", len(value)))
	}
	return text
}

// Redact hides the known values in text, and whatever has a credential's format.
func Redact(text string, known Known) string {
	all := Known{}
	maps.Copy(all, known)
	for _, hit := range Added("", "", text, nil) {
		all.AddHit(hit)
	}
	return all.Mask(text)
}

// AddHit notes a credential that was found by its format.
func (k Known) AddHit(hit Hit) {
	for _, part := range hit.Parts {
		k[part] = hit.What
	}
}
