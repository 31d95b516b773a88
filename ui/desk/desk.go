// Package desk is where a person reads a task's work, answers the agent and lands
// it: the gate view, and the view that compares rivals. The dashboard embeds it.
// It talks only to the supervisor, and only from commands, never in Update.
package desk

import (
	"context"
	"os/exec"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/ui/theme"
)

// Closed asks the dashboard to take the screen back.
type Closed struct{ Notice string }

// Exec asks the dashboard to hand the terminal to a program.
type Exec struct{ Cmd *exec.Cmd }

// A page is the gate view or the compare view.
type page interface {
	start() tea.Cmd
	observe(api.View) tea.Cmd
	press(tea.KeyPressMsg) tea.Cmd
	point(mouse tea.Mouse)
	// drawn runs when a frame has been on screen. acted says that the person answered it.
	drawn(acted bool) tea.Cmd
	frame(width int) theme.Box
	body(width, height int) []string
}

// Desk is one visit to the gate view or the compare view.
type Desk struct {
	client *api.Client
	theme  *theme.Theme
	// ctx ends with the visit. Only calls that change nothing use it.
	ctx   context.Context
	leave context.CancelFunc

	pages  []page // the last is shown
	sheet  sheet
	notice string
	tone   *lipgloss.Style
	cursor *tea.Cursor
}

func newDesk(client *api.Client, t *theme.Theme) *Desk {
	ctx, leave := context.WithCancel(context.Background())
	return &Desk{client: client, theme: t, ctx: ctx, leave: leave}
}

// Open returns the gate view of a task.
func Open(client *api.Client, t *theme.Theme, task api.Task) *Desk {
	d := newDesk(client, t)
	d.pages = []page{newGate(d, task)}
	return d
}

// Compare returns the view that sets two or more rivals side by side.
func Compare(client *api.Client, t *theme.Theme, tasks []api.Task) *Desk {
	d := newDesk(client, t)
	d.pages = []page{newRivals(d, tasks)}
	return d
}

func (d *Desk) page() page { return d.pages[len(d.pages)-1] }

// Init starts reading and judging the work.
func (d *Desk) Init() tea.Cmd { return d.page().start() }

// Update takes every message while the desk is open.
func (d *Desk) Update(msg tea.Msg) tea.Cmd {
	if d.ctx.Err() != nil {
		return nil
	}
	var acted bool
	switch msg.(type) {
	case framed:
		return d.page().drawn(false)
	case tea.KeyPressMsg, tea.MouseClickMsg, tea.MouseWheelMsg:
		acted = true
	}
	return tea.Batch(d.page().drawn(acted), d.handle(msg), func() tea.Msg { return framed{} })
}

// framed follows each message, once the frame that shows its effect has been made.
type framed struct{}

func (d *Desk) handle(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case reply:
		if msg.to == d {
			return msg.apply()
		}
	case api.View:
		var cmds []tea.Cmd
		for _, p := range d.pages {
			cmds = append(cmds, p.observe(msg))
		}
		return tea.Batch(cmds...)
	case tea.KeyPressMsg:
		d.notice = ""
		switch {
		case d.sheet == nil:
			return d.page().press(msg)
		case key.Matches(msg, keys().dismiss):
			d.sheet = nil
		default:
			return d.sheet.update(msg)
		}
	case tea.PasteMsg:
		if d.sheet != nil {
			return d.sheet.update(msg)
		}
	case tea.MouseClickMsg, tea.MouseWheelMsg:
		mouse := msg.(tea.MouseMsg).Mouse()
		mouse.X, mouse.Y = mouse.X-1, mouse.Y-1
		if d.sheet == nil {
			d.page().point(mouse)
		}
	}
	return nil
}

// View draws the desk at exactly that size.
func (d *Desk) View(width, height int) string {
	inner, room := max(width-2, 1), max(height-2, 0)
	box := d.page().frame(width - 6)
	box.Width, box.Height, box.Edge = width, height, theme.Active
	var foot []string
	d.cursor = nil
	if d.notice != "" {
		foot = paragraph(d.notice, *d.tone, inner)
		foot = foot[:min(len(foot), room/3)]
	}
	if d.sheet != nil {
		drawing := d.sheet.draw(inner, max(room-len(foot)-1, 1))
		foot = slices.Concat([]string{d.rule(inner, d.theme.Accent.Bold(true).Render(drawing.title), "")}, drawing.lines, foot)
		box.Foot = d.theme.Hints(width-6, drawing.hints...)
		if d.cursor = drawing.cursor; d.cursor != nil {
			d.cursor.X, d.cursor.Y = d.cursor.X+1, d.cursor.Y+max(room-len(foot), 0)+2
		}
	}
	room = max(room-len(foot), 0)
	return d.theme.Box(box, strings.Join(append(exactly(d.page().body(inner, room), room), foot...), "\n"))
}

// Cursor is where text is being typed, or nil. It follows the last View.
func (d *Desk) Cursor() *tea.Cursor { return d.cursor }

// Left reports whether the visit is over. It is true before Closed arrives, so
// that the very next key can be the dashboard's.
func (d *Desk) Left() bool { return d.ctx.Err() != nil }

func (d *Desk) close(notice string) tea.Cmd {
	d.leave()
	return func() tea.Msg { return Closed{Notice: notice} }
}

// back leaves the page on top.
func (d *Desk) back() tea.Cmd {
	if len(d.pages) == 1 {
		return d.close("")
	}
	d.pages = d.pages[:len(d.pages)-1]
	return nil
}

// say shows text until the next key.
func (d *Desk) say(text string) tea.Cmd {
	d.notice, d.tone = text, &d.theme.Accent
	return nil
}

func (d *Desk) warn(text string) tea.Cmd {
	d.notice, d.tone = text, &d.theme.Bad
	return nil
}

// A reply brings the result of a call back to the desk that made it.
type reply struct {
	to    *Desk
	apply func() tea.Cmd
}

// attempt makes a call. It is never cancelled, so that what the person asked for
// happens even if they leave at once.
func attempt[P, R any](d *Desk, method api.Method[P, R], params P, then func(R, error) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		result, err := method.Call(context.Background(), d.client, params)
		return reply{d, func() tea.Cmd { return then(result, err) }}
	}
}

// request is an attempt whose error only needs showing. then may be nil.
func request[P, R any](d *Desk, method api.Method[P, R], params P, then func(R) tea.Cmd) tea.Cmd {
	return attempt(d, method, params, func(result R, err error) tea.Cmd {
		switch {
		case err != nil:
			return d.warn(err.Error())
		case then == nil:
			return nil
		}
		return then(result)
	})
}

// follow passes on each result of a stream, and then how it ended.
func follow[P, R any](ctx context.Context, d *Desk, stream api.Stream[P, R], params P, each func(R) tea.Cmd, done func(error) tea.Cmd) tea.Cmd {
	results := make(chan R)
	var err error
	var next tea.Cmd
	next = func() tea.Msg {
		result, more := <-results
		return reply{d, func() tea.Cmd {
			if !more {
				return done(err)
			}
			return tea.Batch(each(result), next)
		}}
	}
	return func() tea.Msg {
		go func() {
			defer close(results)
			err = stream.Each(ctx, d.client, params, func(result R) error {
				select {
				case results <- result:
				case <-d.ctx.Done():
				}
				return nil
			})
		}()
		return next()
	}
}

// rule is a line across the desk, with a label at each end.
func (d *Desk) rule(width int, left, right string) string {
	bar := d.theme.Border.Render
	if left != "" {
		left = bar("─ ") + theme.Cut(left, width-4) + " "
	}
	if right = theme.Cut(right, width-ansi.StringWidth(left)-4); right != "" {
		right = " " + right + bar(" ─")
	}
	return left + bar(strings.Repeat("─", max(width-ansi.StringWidth(left+right), 0))) + right
}

// beside sets two columns next to each other. The left one is width cells wide.
func (d *Desk) beside(left, right []string, width int) []string {
	height := max(len(left), len(right))
	left, right = exactly(left, height), exactly(right, height)
	for y := range left {
		left[y] = theme.Fit(left[y], width) + d.theme.Border.Render("│") + right[y]
	}
	return left
}

func exactly(lines []string, height int) []string {
	out := make([]string, max(height, 0))
	copy(out, lines)
	return out
}

// paragraph makes anyone's text safe and wraps it, one cell in from each side.
func paragraph(text string, style lipgloss.Style, width int) []string {
	return hang(" ", text, style, width)
}

// hang is a paragraph whose first line follows a styled label.
func hang(label, text string, style lipgloss.Style, width int) []string {
	indent := ansi.StringWidth(label)
	text = strings.ReplaceAll(plain.Text(text), "\t", "    ")
	lines := strings.Split(ansi.Wrap(text, max(width-indent-1, 8), ""), "\n")
	for y, line := range lines {
		lines[y], label = label+style.Render(line), strings.Repeat(" ", indent)
	}
	return lines
}

// firstLine is the start of anyone's text, safe to print.
func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.ReplaceAll(plain.Text(line[:min(len(line), 1024)]), "\t", " ")
}
