package startup

import (
	"cmp"
	"slices"
	"strings"
)

// Start-up files are written for five shells, and no parser reads them all. So they are split into words one
// line at a time, by the rules that those shells share, and a line that is misread spoils no other.

// span is a part of a text.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }

// edit replaces a span.
type edit struct {
	span
	with string
}

func insert(at int, text string) edit { return edit{span{at, at}, text} }

// applyEdits leaves out an edit that lies within an earlier one.
func applyEdits(text string, edits []edit) string {
	var edited strings.Builder
	done := 0
	for _, e := range slices.SortedStableFunc(slices.Values(edits), func(a, b edit) int { return cmp.Compare(a.start, b.start) }) {
		if e.start >= done {
			edited.WriteString(text[done:e.start] + e.with)
			done = e.end
		}
	}
	return edited.String() + text[done:]
}

// lines calls each with every line, and takes one that ends in a backslash together with the next.
func lines(text string, each func(span)) {
	for start, end := 0, 0; end < len(text); end++ {
		if length := strings.IndexByte(text[end:], '\n'); length >= 0 {
			end += length
		} else {
			end = len(text)
		}
		if end == start || end >= len(text)-1 || text[end-1] != '\\' || strings.HasPrefix(strings.TrimSpace(text[start:end]), "#") {
			each(span{start, end})
			start = end + 1
		}
	}
}

// commands calls each with the words of every command in a line, and returns its comment.
func commands(text string, line span, each func(words []span)) (comment span) {
	words := make([]span, 0, 8)
	finish := func() {
		if len(words) > 0 {
			each(words)
		}
		words = words[:0]
	}
	defer finish()
	for at := line.start; at < line.end; at++ {
		switch c := text[at]; {
		case c <= ' ', strings.HasPrefix(text[at:], "\\\n"):
		case c == '#':
			return span{at + 1, line.end}
		case c == ';', c == '&', c == '|', c == ')', c == '(' && len(words) == 0:
			finish()
		default:
			word := span{at, wordEnd(text[:line.end], at, nil)}
			switch at = word.end - 1; word.of(text) {
			case "{":
				finish()
			case "if", "then", "else", "elif", "do", "!", "and", "or", "not", "begin", "builtin", "command":
				if len(words) == 0 {
					break
				}
				fallthrough
			default:
				words = append(words, word)
			}
		}
	}
	return span{}
}

// wordEnd finds the end of the word at a position. inner, if set, is called with what each of its quotes and brackets holds.
func wordEnd(text string, at int, inner func(span)) int {
	for ; at < len(text); at++ {
		switch c := text[at]; {
		case c <= ' ', c == ';', c == '&', c == '|', c == ')':
			return at
		case c == '\\':
			at++
		case c == '\'', c == '"', c == '`', c == '(', c == '{' && at > 0 && text[at-1] == '$':
			end := closing(text, at)
			if inner != nil {
				inner(span{at + 1, end})
			}
			at = end
		}
	}
	return len(text)
}

// closing finds what closes the quote or the bracket at a position, or else the end of the text.
func closing(text string, open int) int {
	closer := text[open]
	bracket := strings.IndexByte("({", closer)
	if bracket >= 0 {
		closer = ")}"[bracket]
	}
	escapes := closer != '\'' || open > 0 && text[open-1] == '$'
	for at := open + 1; at < len(text); at++ {
		switch c := text[at]; {
		case c == closer:
			return at
		case c == '\\' && escapes:
			at++
		case closer != '\'' && (c == '(' || c == '{') && text[at-1] == '$', bracket >= 0 && strings.IndexByte("'\"`(", c) >= 0:
			at = closing(text, at)
		}
	}
	return len(text)
}

// nameLength is the length of the variable's name with which a text starts.
func nameLength(text string) int {
	for i := range len(text) {
		if c := text[i]; c != '_' && (c|0x20 < 'a' || c|0x20 > 'z') && (i == 0 || c < '0' || c > '9') {
			return i
		}
	}
	return len(text)
}

func isName(text string) bool { return text != "" && nameLength(text) == len(text) }

// quote writes a word for any POSIX shell.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func quoteForFish(text string) string { return quote(strings.ReplaceAll(text, `\`, `\\`)) }
