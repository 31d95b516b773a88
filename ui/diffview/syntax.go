package diffview

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"
)

const rootState = "root"

// A language is what sets one lexer apart. Lists are separated by spaces. The
// rules are our own, because importing chroma's slows every start of the program.
type language struct {
	files    string // extensions, and whole names, in lower case
	comment  string // marks that open a comment to the end of the line
	block    string // the marks that open and close a long comment
	quotes   string // marks around a string that ends with its line
	long     string // marks around a string that may go on; three at most
	keywords string
	types    string
	anyCase  bool
	prose    bool          // words and numbers mean nothing special
	first    []chroma.Rule // tried before the common rules
}

// syntax colours one language. A nil syntax colours nothing.
type syntax struct{ lexer *chroma.RegexLexer }

var syntaxes = sync.OnceValue(func() map[string]*syntax {
	byFile := map[string]*syntax{}
	for _, lang := range languages() {
		// chroma builds and compiles the rules at their first use.
		s := &syntax{chroma.MustNewLexer(&chroma.Config{}, lang.rules)}
		for name := range strings.FieldsSeq(lang.files) {
			byFile[name] = s
		}
	}
	return byFile
})

func syntaxOf(file string) *syntax {
	name := strings.ToLower(path.Base(file))
	if s := syntaxes()[name]; s != nil {
		return s
	}
	return syntaxes()[path.Ext(name)]
}

// colour lexes one line from a state, and returns the state that it ends in.
func (s *syntax) colour(text, state string) (attrs []attr, after string) {
	attrs, after = make([]attr, len(text)+1), rootState
	if s == nil {
		return attrs[:len(text)], after
	}
	next, err := s.lexer.Tokenise(&chroma.TokeniseOptions{State: state}, text+"\n")
	if err != nil {
		return attrs[:len(text)], after
	}
	rest := attrs
	for token := next(); token != chroma.EOF; token = next() {
		n := min(len(token.Value), len(rest))
		flag(rest[:n], attrOf(token.Type))
		rest = rest[n:]
		// Only a long comment or string holds the line break, and its state is named after its type.
		if token.Value == "\n" && token.Type != chroma.Text {
			after = token.Type.String()
		}
	}
	return attrs[:len(text)], after
}

func attrOf(t chroma.TokenType) attr {
	switch {
	case t == chroma.KeywordType:
		return attrType
	case t == chroma.NameFunction:
		return attrFunction
	case t.InCategory(chroma.Keyword):
		return attrKeyword
	case t.InCategory(chroma.Comment):
		return attrComment
	case t.InSubCategory(chroma.LiteralString):
		return attrString
	case t.InSubCategory(chroma.LiteralNumber):
		return attrNumber
	}
	return attrText
}

func rule(pattern string, kind chroma.Emitter) chroma.Rule {
	return chroma.Rule{Pattern: pattern, Type: kind}
}

func enter(state string) chroma.MutatorFunc {
	return func(s *chroma.LexerState) error {
		s.Stack = []string{state}
		return nil
	}
}

func (lang language) rules() chroma.Rules {
	rules := chroma.Rules{}
	root := append([]chroma.Rule{rule(`\n`, chroma.Text)}, lang.first...)
	span := func(open, end, escape string, kind chroma.TokenType) {
		open, end = regexp.QuoteMeta(open), regexp.QuoteMeta(end)
		root = append(root, chroma.Rule{Pattern: open, Type: kind, Mutator: enter(kind.String())})
		rules[kind.String()] = []chroma.Rule{
			{Pattern: end, Type: kind, Mutator: enter(rootState)},
			rule(`\n|(?:`+escape+`(?!`+end+`).)+`, kind),
		}
	}
	if open, end, ok := strings.Cut(lang.block, " "); ok {
		span(open, end, "", chroma.CommentMultiline)
		if open == "/*" {
			// A hunk may begin in the middle of such a comment.
			root = append(root, rule(`^[ \t]+\*(?:/| [^{\n]*$|$)`, chroma.Comment))
		}
	}
	root = append(root, rule(`[ \t]+`, chroma.Text))
	for i, mark := range strings.Fields(lang.long) {
		kinds := [...]chroma.TokenType{chroma.LiteralStringHeredoc, chroma.LiteralStringDoc, chroma.LiteralStringBacktick}
		span(mark, mark, `\\[^\n`+"`"+`]|`, kinds[i])
	}
	for mark := range strings.FieldsSeq(lang.comment) {
		if mark == "#" {
			root = append(root, rule(`(?<!\S)#.*`, chroma.Comment))
		} else {
			root = append(root, rule(regexp.QuoteMeta(mark)+`.*`, chroma.Comment))
		}
	}
	for mark := range strings.FieldsSeq(lang.quotes) {
		root = append(root, rule(mark+`(?>\\.|[^\\\n`+mark+`])*`+mark, chroma.LiteralString))
	}
	if lang.prose {
		root = append(root, rule(`\w+`, chroma.Text))
	} else {
		root = append(root, rule(`\d\w*(?:\.\d\w*)*`, chroma.LiteralNumber), rule(`\w+`, lang.words()))
	}
	rules[rootState] = append(root, rule(`.`, chroma.Text))
	return rules
}

// words sorts names by a table, which is far quicker than a pattern of keywords.
func (lang language) words() chroma.EmitterFunc {
	kinds := map[string]chroma.TokenType{}
	for kind, list := range map[chroma.TokenType]string{
		chroma.Keyword: lang.keywords, chroma.KeywordType: lang.types,
		chroma.LiteralNumber: "true false null nil True False None NULL nullptr undefined",
	} {
		for word := range strings.FieldsSeq(list) {
			kinds[word] = kind
		}
	}
	return func(groups []string, s *chroma.LexerState) chroma.Iterator {
		word := groups[0]
		if lang.anyCase {
			word = strings.ToLower(word)
		}
		kind, known := kinds[word]
		switch {
		case known:
		case s.Pos < len(s.Text) && s.Text[s.Pos] == '(':
			kind = chroma.NameFunction
		case lang.types != "" && word[0] >= 'A' && word[0] <= 'Z':
			kind = chroma.KeywordType
		default:
			kind = chroma.Name
		}
		return chroma.Literator(chroma.Token{Type: kind, Value: groups[0]})
	}
}
