package testfile

import (
	"strings"
	"unicode/utf8"
)

// blank returns text twice, at its own length: without comments, and without
// the insides of strings as well.
func blank(lang language, text string) (bare, code string) {
	noComments, noStrings := []byte(text), []byte(text)
	fill := func(target []byte, from, to int, with byte) {
		for i := from; i < to; i++ {
			if target[i] != '\n' || with != ' ' { // a line inside a string starts no statement
				target[i] = with
			}
		}
	}
	for i := 0; i < len(text); {
		if end := commentEnd(lang, text, i); end > i {
			fill(noComments, i, end, ' ')
			fill(noStrings, i, end, ' ')
			i = end
		} else if end := stringEnd(lang, text, noStrings, i); end > i {
			fill(noStrings, i, end, '"')
			i = end
		} else {
			i++
		}
	}
	return string(noComments), string(noStrings)
}

// WithoutComments blanks out the comments of JSON that allows them.
func WithoutComments(text string) string {
	bare, _ := blank(javascript, text)
	return bare
}

func after(text string, from int, closer string) int {
	if at := strings.Index(text[from:], closer); at >= 0 {
		return from + at + len(closer)
	}
	return len(text)
}

func commentEnd(lang language, text string, i int) int {
	rest := text[i:]
	switch {
	case i == 0 && strings.HasPrefix(rest, "\ufeff"):
		return len("\ufeff")
	case lang != python && strings.HasPrefix(rest, "/*") && (lang != otherLanguage || i == 0 || text[i-1] <= ' '):
		return after(text, i+2, "*/")
	case lang != python && strings.HasPrefix(rest, "//") && (lang != otherLanguage || i == 0 || text[i-1] <= ' '),
		rest[0] == '#' && (lang == python || lang == otherLanguage && (i == 0 || text[i-1] <= ' ')):
		line, _, _ := strings.Cut(rest, "\n")
		return i + len(line)
	}
	return i
}

func stringEnd(lang language, text string, code []byte, i int) int {
	switch rest := text[i:]; {
	case lang == python && (strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, "'''")):
		return quotedEnd(text, i, rest[:3], true)
	case lang == golang && rest[0] == '`':
		return after(text, i+1, "`")
	case lang == javascript && rest[0] == '`':
		return quotedEnd(text, i, "`", true)
	case lang == javascript && rest[0] == '/':
		return regexpEnd(text, code, i)
	case lang == rust && rest[0] == 'r' && strings.HasPrefix(strings.TrimLeft(rest[1:], "#"), `"`):
		opener := strings.IndexByte(rest, '"')
		return after(text, i+opener+1, `"`+rest[1:opener])
	case lang == rust && rest[0] == '\'':
		if _, size := utf8.DecodeRuneInString(rest[1:]); !strings.HasPrefix(rest[1:], `\`) && !strings.HasPrefix(rest[1+size:], "'") {
			return i // a lifetime
		}
		return quotedEnd(text, i, "'", false)
	case rest[0] == '"' || rest[0] == '\'':
		return quotedEnd(text, i, rest[:1], lang == rust)
	}
	return i
}

// quotedEnd returns i for a quote that is never closed, such as an apostrophe in JSX.
func quotedEnd(text string, i int, quote string, multiline bool) int {
	for at := i + len(quote); at < len(text) && (multiline || text[at] != '\n'); at++ {
		if text[at] == '\\' {
			at++
		} else if strings.HasPrefix(text[at:], quote) {
			return at + len(quote)
		}
	}
	return i
}

// regexpEnd tells a regular expression from a division by what stands before it.
func regexpEnd(text string, code []byte, i int) int {
	before := i - 1
	for before >= 0 && code[before] <= ' ' {
		before--
	}
	if before >= 0 && !strings.ContainsRune("(,=:[!&|?;>", rune(code[before])) {
		return i
	}
	inClass := false
	for at := i + 1; at < len(text) && text[at] != '\n'; at++ {
		switch text[at] {
		case '\\':
			at++
		case '[', ']':
			inClass = text[at] == '['
		case '/':
			if !inClass {
				return at + 1
			}
		}
	}
	return i
}

// span is a range of bytes.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }

// statements divides a block. Each statement takes the comments, decorators and
// attributes above it.
func statements(code string, block span) (found []span) {
	at, depth, indent, decorating := block.start, 0, 0, false
	for line := range strings.Lines(block.of(code)) {
		end, content := at+len(line), strings.TrimSpace(line)
		if content != "" {
			own := len(line) - len(strings.TrimLeft(line, " \t"))
			if len(found) == 0 {
				found, indent = append(found, span{block.start, end}), own
			} else if last := &found[len(found)-1]; depth > 0 || decorating || own > indent || continuation().MatchString(content) {
				last.end = end
			} else {
				found, indent = append(found, span{last.end, end}), own
			}
			if depth == 0 {
				decorating = content[0] == '@' || strings.HasPrefix(content, "#[") && !rustItem().MatchString(content)
			}
			depth = max(0, depth+bracketBalance(content))
		}
		at = end
	}
	return found
}

var (
	continuation = lazy(`^([.{?:&|+]|(else|elif|except|finally|catch|where)\b)`)
	rustItem     = lazy(`\]\s*(pub|fn|async|mod|use|const|static|struct|enum|impl)\b`)
)

func bracketBalance(code string) (balance int) {
	for i := range len(code) {
		switch code[i] {
		case '(', '[', '{':
			balance++
		case ')', ']', '}':
			balance--
		}
	}
	return balance
}

// lastBraces returns the inside of the last pair of braces in a statement.
func lastBraces(code string, s span) (span, bool) {
	closer := s.start + strings.LastIndexByte(s.of(code), '}')
	for at, depth := closer, 0; at >= s.start; at-- {
		if depth += bracketBalance(code[at : at+1]); depth == 0 {
			return span{at + 1, closer}, true
		}
	}
	return span{}, false
}
