package ui

import (
	"image"
	"io"
	"regexp"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
)

// transcript is styled lines folded into rows, with a cursor, a search and a
// selection. A point in it is a cell's column and a row's index.
type transcript struct {
	lines []string
	rows  []row
	size  image.Point
	top   int

	cursor     image.Point
	anchor     *image.Point // where the selection began
	wholeLines bool
	query      string
}

type row struct {
	styled, text string
	line         int
}

func (r row) width() int { return ansi.StringWidth(r.text) }

// fit folds the lines to a size, keeping the cursor on its line. At first it is at the end.
func (t *transcript) fit(size image.Point) {
	size = image.Pt(max(size.X, 2), max(size.Y, 1))
	if size.X != t.size.X {
		line := max(len(t.lines)-1, 0)
		if t.rows != nil {
			line = t.rows[t.cursor.Y].line
		}
		t.rows, t.anchor, t.cursor = nil, nil, image.Point{}
		for i, styled := range t.lines {
			if i == line {
				t.cursor.Y = len(t.rows)
			}
			for piece := range strings.SplitSeq(fold(styled, size.X), "\n") {
				t.rows = append(t.rows, row{piece, ansi.Strip(piece), i})
			}
		}
		if t.rows == nil {
			t.rows = []row{{}}
		}
	}
	t.size = size
	t.moveTo(t.cursor)
}

// fold breaks a line at width, and carries its style over each break.
func fold(styled string, width int) string {
	if len(styled) <= width || ansi.StringWidth(styled) <= width {
		return styled
	}
	var out strings.Builder
	wrapper := lipgloss.NewWrapWriter(&out)
	_, _ = io.WriteString(wrapper, ansi.Hardwrap(styled, width, true))
	_ = wrapper.Close()
	return out.String()
}

func (t *transcript) moveTo(to image.Point) {
	t.cursor = image.Pt(min(max(to.X, 0), t.size.X-1), min(max(to.Y, 0), len(t.rows)-1))
	t.top = min(max(t.top, t.cursor.Y-t.size.Y+1), t.cursor.Y, max(len(t.rows)-t.size.Y, 0))
	t.top = max(t.top, 0)
}

func (t *transcript) scrollBy(rows int) {
	t.top = max(min(t.top+rows, len(t.rows)-t.size.Y), 0)
	t.moveTo(image.Pt(t.cursor.X, min(max(t.cursor.Y, t.top), t.top+t.size.Y-1)))
}

// pattern ignores case unless the query has a capital.
func (t *transcript) pattern() *regexp.Regexp {
	quoted := regexp.QuoteMeta(t.query)
	if t.query == strings.ToLower(t.query) {
		quoted = "(?i)" + quoted
	}
	return regexp.MustCompile(quoted)
}

// matches returns the columns of each match that begins on a row, also one that runs on past a fold.
func (t *transcript) matches(pattern *regexp.Regexp, y int) [][2]int {
	text := t.rows[y].text
	own := len(text)
	for next := y + 1; next < len(t.rows) && t.rows[next].line == t.rows[y].line && len(text) < own+len(t.query); next++ {
		text += t.rows[next].text
	}
	var found [][2]int
	for _, at := range pattern.FindAllStringIndex(text, -1) {
		if at[0] < own {
			found = append(found, [2]int{ansi.StringWidth(text[:at[0]]), ansi.StringWidth(text[:min(at[1], own)])})
		}
	}
	return found
}

// find moves to the next row with a match, going round, and reports whether there is one.
func (t *transcript) find(up bool) bool {
	pattern, step := t.pattern(), 1
	if up {
		step = len(t.rows) - 1
	}
	y := t.cursor.Y
	for range t.rows {
		y = (y + step) % len(t.rows)
		if found := t.matches(pattern, y); found != nil {
			t.top = y - t.size.Y/2
			t.moveTo(image.Pt(found[0][0], y))
			return true
		}
	}
	return false
}

// selected returns the columns of a row that are in the selection.
func (t *transcript) selected(y int) (from, to int, ok bool) {
	if t.anchor == nil {
		return 0, 0, false
	}
	first, last := *t.anchor, t.cursor
	if last.Y < first.Y || last.Y == first.Y && last.X < first.X {
		first, last = last, first
	}
	if line := t.rows[y].line; t.wholeLines {
		return 0, t.size.X, line >= t.rows[first.Y].line && line <= t.rows[last.Y].line
	}
	to = t.size.X
	if y == last.Y {
		to = last.X + 1
	}
	if y == first.Y {
		from = first.X
	}
	return from, to, y >= first.Y && y <= last.Y
}

// selection returns the selected text, without the folds, and its number of lines.
func (t *transcript) selection() (string, int) {
	var text strings.Builder
	lines, line := 0, -1
	for y, r := range t.rows {
		if from, to, ok := t.selected(y); ok {
			if r.line != line {
				text.WriteString(strings.Repeat("\n", min(lines, 1)))
				lines, line = lines+1, r.line
			}
			text.WriteString(ansi.Cut(r.text, from, to))
		}
	}
	return text.String(), lines
}
