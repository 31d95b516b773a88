// Package desk is where a person reads a task's work, answers the agent and lands
// it: the gate view, and the view that compares rivals. The dashboard embeds it.
// It talks only to the supervisor, and only from commands, never in Update.
package desk

import (
	"context"
	"image"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/ui/theme"
	"sluice/ui/widget"
)

// Closed asks the dashboard to take the screen back.
type Closed struct{ Notice string }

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
	caller *widget.Caller
	theme  *theme.Theme
	// ctx ends with the visit. Only calls that change nothing use it.
	ctx   context.Context
	leave context.CancelFunc

	pages  []page        // the last is shown
	sheet  widget.Dialog // rises from the bottom and takes the keys
	notice string
	tone   *lipgloss.Style
	cursor *tea.Cursor
}

func newDesk(client *api.Client, t *theme.Theme) *Desk {
	ctx, leave := context.WithCancel(context.Background())
	d := &Desk{theme: t, ctx: ctx, leave: leave}
	// Requests are never cancelled, so that what the user asked for happens even if they leave at once.
	d.caller = &widget.Caller{Client: client, Context: context.Background(), Closed: ctx.Done()}
	d.caller.ShowError = func(err error) tea.Cmd { return d.warn(err.Error()) }
	return d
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
	case widget.CallbackMsg:
		if msg.Caller == d.caller {
			return msg.Run()
		}
	case api.View:
		var cmds []tea.Cmd
		for _, p := range d.pages {
			cmds = append(cmds, p.observe(msg))
		}
		return tea.Batch(cmds...)
	case tea.KeyPressMsg:
		d.notice = ""
		if d.sheet != nil {
			action := d.sheet.Update(msg)
			if !action.Unused || !key.Matches(msg, keys().stop) {
				return action.Apply(&d.sheet)
			}
			// Nothing that is merely being read stands in the way of a stop.
			d.sheet = nil
		}
		return d.page().press(msg)
	case tea.PasteMsg:
		if d.sheet != nil {
			return d.sheet.Update(msg).Apply(&d.sheet)
		}
	case tea.MouseClickMsg, tea.MouseWheelMsg:
		if d.sheet != nil {
			return d.sheet.Update(msg).Apply(&d.sheet)
		}
		mouse := msg.(tea.MouseMsg).Mouse()
		mouse.X, mouse.Y = mouse.X-1, mouse.Y-1
		d.page().point(mouse)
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
		content := d.sheet.View(d.theme, image.Pt(max(inner-2, 1), max(room-len(foot)-1, 1)))
		lines := []string{d.rule(inner, d.theme.Accent.Bold(true).Render(plain.Line(content.Title)), content.Aside)}
		for _, line := range content.Lines {
			lines = append(lines, " "+line)
		}
		foot = slices.Concat(lines, foot)
		box.Foot = d.theme.Hints(width-6, content.Hints...)
		d.cursor = widget.MoveCursor(content.Cursor, 2, max(room-len(foot), 0)+2)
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

func (d *Desk) ask(title, text string, answers ...widget.Answer) tea.Cmd {
	d.sheet = widget.Question(title, text, answers...)
	return nil
}

// prompt asks for some text, which may be empty.
func (d *Desk) prompt(title, does string, field *widget.Field, accept func(text string) tea.Cmd) {
	d.sheet = &widget.Form{
		Title: title, Does: does, Rows: []widget.Row{{Field: field, MaxLines: 6}},
		Submit: func() tea.Cmd { return accept(field.Text()) },
	}
}

func (d *Desk) showHelp(bindings []key.Binding) {
	d.sheet = &widget.Page{Title: "Keys", AlsoCloses: keys().help, Text: func(width int) []string {
		return widget.HelpTable(d.theme, slices.Concat(bindings, widget.PagingKeys()), width)
	}}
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
	lines := widget.Wrap(text, max(width-indent-1, 8))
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
