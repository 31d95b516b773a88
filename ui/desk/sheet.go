package desk

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"sluice/ui/theme"
)

// A sheet rises from the bottom of the desk and takes the keys. Esc drops it.
type sheet interface {
	update(tea.Msg) tea.Cmd
	draw(width, most int) drawing
}

type drawing struct {
	title  string
	lines  []string
	hints  []theme.Hint
	cursor *tea.Cursor // within lines
}

func pressed(msg tea.Msg, bindings ...key.Binding) bool {
	press, ok := msg.(tea.KeyPressMsg)
	return ok && key.Matches(press, bindings...)
}

// A field is text being typed. Enter is left to its sheet.
type field struct{ textarea.Model }

func newField(t *theme.Theme, text, placeholder string) *field {
	f := &field{textarea.New()}
	f.Prompt, f.Placeholder, f.ShowLineNumbers, f.MaxHeight = " ", placeholder, false, 0
	f.DynamicHeight, f.MaxContentHeight = true, 10_000
	f.KeyMap.InsertNewline.SetKeys("ctrl+j", "shift+enter", "alt+enter")
	// It would run a clipboard program. The terminal's own paste works.
	f.KeyMap.Paste.Unbind()
	f.SetStyles(textarea.Styles{Focused: textarea.StyleState{Placeholder: t.Dim}, Cursor: textarea.CursorStyle{Shape: tea.CursorBar}})
	f.SetVirtualCursor(false)
	f.Focus()
	f.SetValue(strings.TrimSpace(text))
	return f
}

func (f *field) take(msg tea.Msg) { f.Model, _ = f.Update(msg) }

func (f *field) text() string { return strings.TrimSpace(f.Value()) }

func (f *field) draw(width, most int) []string {
	f.MaxHeight = max(most, 1)
	f.SetWidth(width - 1)
	return strings.Split(f.View(), "\n")
}

// A prompt asks for some text.
type prompt struct {
	desk   *Desk
	title  string
	does   string
	field  *field
	accept func(text string) tea.Cmd
}

func (p *prompt) update(msg tea.Msg) tea.Cmd {
	if !pressed(msg, keys().accept) {
		p.field.take(msg)
		return nil
	}
	p.desk.sheet = nil
	return p.accept(p.field.text())
}

func (p *prompt) draw(width, most int) drawing {
	return drawing{
		title: p.title, lines: p.field.draw(width, min(most, 6)), cursor: p.field.Cursor(),
		hints: []theme.Hint{hint(keys().accept, p.does), hint(keys().dismiss, "cancel")},
	}
}

// A question waits for one of a few keys.
type question struct {
	desk        *Desk
	title, text string
	answers     []answer
}

type answer struct {
	key, does string
	act       func() tea.Cmd
}

func (d *Desk) ask(title, text string, answers ...answer) tea.Cmd {
	d.sheet = &question{d, title, text, answers}
	return nil
}

func (q *question) update(msg tea.Msg) tea.Cmd {
	for _, a := range q.answers {
		if pressed(msg, key.NewBinding(key.WithKeys(a.key))) {
			q.desk.sheet = nil
			return a.act()
		}
	}
	return nil
}

func (q *question) draw(width, most int) drawing {
	lines := paragraph(q.text, q.desk.theme.Plain, width)
	var hints []theme.Hint
	for _, a := range q.answers {
		hints = append(hints, theme.Hint{Key: a.key, Does: a.does})
	}
	return drawing{title: q.title, lines: lines[:min(len(lines), most)], hints: append(hints, hint(keys().dismiss, "cancel"))}
}

// help lists a page's keys in columns.
type help struct {
	desk     *Desk
	bindings []key.Binding
	pager    pager
}

// newHelp leaves out the keys for help and for going back, which the frame shows.
func newHelp(d *Desk, bindings []key.Binding) *help {
	return &help{desk: d, bindings: slices.DeleteFunc(bindings, func(b key.Binding) bool {
		return b.Help() == keys().help.Help() || b.Help() == keys().back.Help()
	})}
}

func (h *help) update(msg tea.Msg) tea.Cmd {
	if press, ok := msg.(tea.KeyPressMsg); ok && !h.pager.press(press) {
		h.desk.sheet = nil
	}
	return nil
}

func (h *help) draw(width, most int) drawing {
	const columnWidth = 39
	t, columns := h.desk.theme, max(width/columnWidth, 1)
	lines := make([]string, (len(h.bindings)+columns-1)/columns)
	for column := range slices.Chunk(h.bindings, len(lines)) {
		for y, b := range column {
			lines[y] += theme.Fit(" "+theme.Fit(t.Key.Render(b.Help().Key), max(7, len(b.Keys()[0])))+" "+b.Help().Desc, columnWidth)
		}
	}
	hints := []theme.Hint{hint(keys().dismiss, "close")}
	if len(lines) > most {
		hints = append([]theme.Hint{hint(keys().down, "more")}, hints...)
	}
	return drawing{title: "Keys", lines: h.pager.window(lines, min(len(lines), most)), hints: hints}
}

// A pager scrolls lines that are made afresh for each frame.
type pager struct {
	top, height, length int
	moved               bool // the person has scrolled, so nothing else may
}

func (p *pager) scroll(n int) { p.top, p.moved = max(min(p.top+n, p.length-p.height), 0), true }

func (p *pager) press(msg tea.KeyPressMsg) bool {
	switch k := keys(); {
	case key.Matches(msg, k.down):
		p.scroll(1)
	case key.Matches(msg, k.up):
		p.scroll(-1)
	case key.Matches(msg, k.pageDown, k.readOn):
		p.scroll(max(p.height-1, 1))
	case key.Matches(msg, k.pageUp):
		p.scroll(-max(p.height-1, 1))
	case key.Matches(msg, k.top):
		p.scroll(-p.length)
	case key.Matches(msg, k.bottom):
		p.scroll(p.length)
	default:
		return false
	}
	return true
}

func (p *pager) window(lines []string, height int) []string {
	p.height, p.length = max(height, 0), len(lines)
	p.top = max(min(p.top, p.length-p.height), 0)
	return lines[p.top:min(p.top+p.height, p.length)]
}
