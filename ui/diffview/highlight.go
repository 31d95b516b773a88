package diffview

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"

	"sluice/plain"
)

const (
	// window is how many bytes of a line are looked at in one go.
	window = 2048
	// lookBack is how far above a line the lexer starts, to learn whether the line
	// is inside a comment or a string.
	lookBack = 40
)

// An attr is a syntax class, with flags for the highlights laid over it.
type attr uint8

const (
	attrText attr = iota
	attrKeyword
	attrType
	attrFunction
	attrString
	attrNumber
	attrComment
	attrCount

	attrClass attr = 0x0f
	attrEdit  attr = 0x10 // a word that differs from the line's counterpart
	attrMatch attr = 0x20
)

// highlight is a line made ready to draw.
type highlight struct {
	text  string // safe to print; only tabs are left to expand
	attrs []attr // one for each byte of text
	more  int    // bytes of the line after text
	state string // the lexer's, at the end of the line
}

// clip returns a window of text, starting at about from, and splits no character.
func clip(text string, from int) string {
	align := func(i int) int {
		for n := 1; n < utf8.UTFMax && i > 0 && i < len(text) && !utf8.RuneStart(text[i]); n++ {
			i--
		}
		return min(i, len(text))
	}
	return text[align(from):align(from+window)]
}

// shown is the part of the line from a byte on, safe to print. A carriage return
// is spelled out only where it is part of the change.
func (l *line) shown(from int) string {
	text := l.text
	if l.counterpart == nil || strings.HasSuffix(l.counterpart.text, "\r") {
		text = strings.TrimSuffix(text, "\r")
	}
	return plain.Text(clip(text, from))
}

func (l *line) highlighted(f *file, from int) *highlight {
	if from == 0 && l.highlight != nil {
		return l.highlight
	}
	syntax := syntaxOf(f.Path)
	h := &highlight{text: l.shown(from), more: max(len(l.text)-from-window, 0)}
	h.attrs, h.state = syntax.colour(h.text, l.stateBefore(syntax, lookBack))
	if l.counterpart != nil {
		markEdits(h, l.counterpart.shown(from))
	}
	if from == 0 {
		l.highlight = h
	}
	return h
}

func (l *line) stateBefore(syntax *syntax, reach int) string {
	switch above := l.above; {
	case above == nil || reach == 0 || len(above.text) > window/4:
		return rootState
	case above.highlight != nil:
		return above.highlight.state
	default:
		_, state := syntax.colour(above.shown(0), above.stateBefore(syntax, reach-1))
		return state
	}
}

// markEdits flags the words of h that other lacks. Lines with little in common
// get no flags, because a line lit up from end to end says nothing.
func markEdits(h *highlight, other string) {
	ids, words := map[string]rune{}, []string{""}
	encode := func(text string) (encoded []rune) {
		for text != "" {
			word := firstWord(text)
			if ids[word] == 0 {
				ids[word], words = rune(len(words)), append(words, word)
			}
			encoded, text = append(encoded, ids[word]), text[len(word):]
		}
		return encoded
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 20 * time.Millisecond
	var edits [][2]int
	at, common := 0, 0
	for _, part := range differ.DiffMainRunes(encode(h.text), encode(other), false) {
		if part.Type == diffmatchpatch.DiffInsert {
			continue
		}
		start := at
		for _, id := range part.Text {
			at += len(words[id])
		}
		switch last := len(edits) - 1; {
		case part.Type == diffmatchpatch.DiffEqual:
			common += len(strings.TrimSpace(h.text[start:at]))
		case last >= 0 && start-edits[last][1] == 1 && h.text[start-1] == ' ':
			edits[last][1] = at
		default:
			edits = append(edits, [2]int{start, at})
		}
	}
	if common*4 < max(len(strings.TrimSpace(h.text)), len(strings.TrimSpace(other))) {
		return
	}
	for _, edit := range edits {
		flag(h.attrs[edit[0]:edit[1]], attrEdit)
	}
}

func flag(attrs []attr, with attr) {
	for i := range attrs {
		attrs[i] |= with
	}
}

// firstWord returns the name, number or single other character that text opens with.
func firstWord(text string) string {
	end := strings.IndexFunc(text, func(r rune) bool {
		return r != '_' && !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) || unicode.Is(unicode.Han, r)
	})
	switch end {
	case -1:
		return text
	case 0:
		_, end = utf8.DecodeRuneInString(text)
	}
	return text[:end]
}
