package handoff

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// line is a line of text with what Markdown makes of it.
type line struct {
	text    string
	heading int  // its level, if it is one
	listed  bool // in a list
	depth   int  // how many blocks hold it
	goesOn  bool // continues the entry before it
	row     bool // of a table
	code    bool // text is a whole block of code
}

// flatten reads the blocks and leaves inline markup as written, so that names
// like __init__.py survive.
func flatten(document string) []line {
	source := []byte(document)
	// With no parser for HTML, a handoff inside <tags> is still read.
	root := parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 100), util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(shallow{parser.NewListParser()}, 300), util.Prioritized(parser.NewListItemParser(), 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500), util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700), util.Prioritized(shallow{parser.NewBlockquoteParser()}, 800),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	)).Parse(text.NewReader(source))

	var lines []line
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || node.Type() != ast.TypeBlock {
			return ast.WalkContinue, nil
		}
		if node.IsRaw() {
			lines = append(lines, line{text: string(node.Lines().Value(source)), code: true})
			return ast.WalkContinue, nil
		}
		listed := node.Parent().Kind() == ast.KindListItem
		depth := 0
		for outer := node.Parent(); outer != nil; outer = outer.Parent() {
			depth++
		}
		for i := range node.Lines().Len() {
			segment := node.Lines().At(i)
			l := line{text: strings.TrimSpace(string(segment.Value(source))), listed: listed, depth: depth, goesOn: i > 0}
			if heading, ok := node.(*ast.Heading); ok && i == node.Lines().Len()-1 {
				l.heading, l.goesOn = heading.Level, false
			}
			if segment.Start == 0 || source[segment.Start-1] == '\n' {
				l.listed = false // Markdown lets an unindented line run on in a list
			}
			if rest := strings.TrimLeft(l.text, "•◦▪‣·–—●"); rest != l.text {
				l.text, l.listed, l.goesOn = strings.TrimSpace(rest), true, false
			}
			switch row := strings.HasPrefix(l.text, "|"); {
			case isTag(l.text):
			case row && strings.Trim(l.text, "|-: ") == "":
				if n := len(lines); n > 0 && lines[n-1].row && strings.Contains(l.text, "-") {
					lines = lines[:n-1] // the table's head
				}
			case row:
				lines = append(lines, line{text: joinCells(l.text), listed: true, row: true, depth: depth})
			default:
				lines = append(lines, l)
			}
		}
		return ast.WalkContinue, nil
	})
	return lines
}

// joinCells turns "| a.go | edited |" into "a.go: edited".
func joinCells(row string) string {
	var cells []string
	for cell := range strings.SplitSeq(row, "|") {
		if cell = strings.TrimSpace(cell); cell != "" {
			cells = append(cells, cell)
		}
	}
	return strings.Join(cells, ": ")
}

func isTag(text string) bool {
	return strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">") && !strings.ContainsAny(text[1:], " <")
}

// shallow stops lists and quotes from nesting without end, which takes quadratic time.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	const maxDepth = 16
	if len(pc.OpenedBlocks()) > maxDepth {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}
