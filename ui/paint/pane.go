package paint

import (
	"slices"

	"sluice/session/terminal"
)

// piece is the part of a span that later spans have not covered.
type piece struct {
	terminal.Span
	from, to int
}

// pane remembers a task's screen as the spans that drew it, so that it can be
// painted again without ever being parsed into cells.
type pane struct {
	rows   [][]piece // each in order of column, without overlaps
	cursor terminal.Cursor
	wheel  bool
}

func (p *pane) apply(frame *terminal.Frame) {
	if frame.Full || len(p.rows) != frame.Size.Rows {
		rows := make([][]piece, frame.Size.Rows)
		if !frame.Full {
			copy(rows, p.rows)
		}
		p.rows = rows
	}
	p.cursor = frame.Cursor
	for _, span := range frame.Spans {
		if span.Y >= 0 && span.Y < len(p.rows) && span.Width > 0 {
			p.rows[span.Y] = cover(p.rows[span.Y], piece{span, span.X, span.X + span.Width})
		}
	}
}

// cover lays a new piece over a row.
func cover(row []piece, next piece) []piece {
	first := 0
	for first < len(row) && row[first].to <= next.from {
		first++
	}
	end := first
	for end < len(row) && row[end].from < next.to {
		end++
	}
	with := make([]piece, 0, 3)
	if first < end && row[first].from < next.from {
		with = append(with, piece{row[first].Span, row[first].from, next.from})
	}
	with = append(with, next)
	if first < end && row[end-1].to > next.to {
		with = append(with, piece{row[end-1].Span, next.to, row[end-1].to})
	}
	return slices.Replace(row, first, end, with...)
}
