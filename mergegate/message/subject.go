package message

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sluice/plain"
	"sluice/worktree"
)

// minorType is a conventional commit that prepares or follows the change that matters.
var minorType = lazily(`^(chore|tests?|docs|style|refactor|build|ci)(\(.*\))?: `)

// leadCommit returns the index of the commit that best names the change, or -1. The user's own come before other people's.
func leadCommit(commits []commit) int {
	for _, fits := range []func(commit) bool{
		func(c commit) bool { return !c.other && !minorType().MatchString(c.subject) },
		func(c commit) bool { return !c.other },
		func(c commit) bool { return !minorType().MatchString(c.subject) },
		func(commit) bool { return true },
	} {
		if at := slices.IndexFunc(commits, func(c commit) bool { return !c.mergedIn && fits(c) }); at >= 0 {
			return at
		}
	}
	return -1
}

func firstSentence(text string) string {
	line, _ := Split(text)
	line, _, _ = strings.Cut(line, ". ")
	return strings.TrimSuffix(oneLine(strings.TrimLeft(line, "# ")), ".")
}

var clauseEnd = lazily(`[,;:] | [-–—] | \(| (so that|so|because|using|which|in order to|such that|but|and then) `)

// subjectFrom makes a subject of the first of the texts that begins with a short sentence, or else with a short clause.
func subjectFrom(texts ...string) string {
	const shortestClause = 20
	var sentences []string
	for _, text := range texts {
		if sentence := firstSentence(text); sentence != "" {
			sentences = append(sentences, sentence)
		}
	}
	fits := func(text string) bool { return ansi.StringWidth(text) <= width }
	if at := slices.IndexFunc(sentences, fits); at >= 0 {
		return sentences[at]
	}
	for _, sentence := range sentences {
		for _, end := range slices.Backward(clauseEnd().FindAllStringIndex(sentence, -1)) {
			clause := sentence[:end[0]]
			if fits(clause) && len(clause) >= shortestClause && strings.Count(clause, "(") == strings.Count(clause, ")") {
				return clause
			}
		}
	}
	if len(sentences) == 0 {
		return ""
	}
	cut, _, _ := strings.Cut(ansi.Wrap(sentences[0], width-1, ""), "\n")
	return cut + "…"
}

// describeFiles is the subject of a change that nobody has described.
func describeFiles(files []worktree.Change) string {
	verb := "Update "
	switch {
	case len(files) == 0:
		return ""
	case !slices.ContainsFunc(files, func(c worktree.Change) bool { return c.OldMode != "" }):
		verb = "Add "
	case !slices.ContainsFunc(files, func(c worktree.Change) bool { return c.NewMode != "" }):
		verb = "Remove "
	}
	dir, paths := path.Dir(files[0].Path), []string{}
	for _, file := range files {
		for dir != "." && !strings.HasPrefix(file.Path, dir+"/") {
			dir = path.Dir(dir)
		}
		paths = append(paths, file.Path)
	}
	var named, counted string
	if len(files) <= 2 {
		named = plain.Line(verb + strings.Join(paths, " and "))
	}
	if counted = verb + plain.Count(len(files), "file"); dir != "." && len(counted+dir) < width-4 {
		counted += " in " + plain.Line(dir)
	}
	if len(named) > width {
		named = ""
	}
	return cmp.Or(named, counted)
}

var conventional = lazily(`^[a-z]+(\(.*\))?!?: `)

// OfFiles names a commit that has no message for the files that it changes, in the style of the whole change's message.
func OfFiles(files []worktree.Change, whole string) string {
	subject := cmp.Or(describeFiles(files), "Update files")
	if conventional().MatchString(whole) {
		return "chore: " + strings.ToLower(subject[:1]) + subject[1:]
	}
	return subject
}
