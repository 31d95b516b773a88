package ui

import (
	"cmp"
	"fmt"
	"image"
	"slices"
	"strings"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"sluice/plain"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/ui/theme"
)

// inbox is the dialog of everything that needs the person.
type inbox struct {
	items []fleet.Item
	// current is an item's number, not its place. If that item is settled
	// elsewhere, no other moves under a key that was meant for it.
	current  int
	answered []int // not yet gone from the view
	scroll
}

func newInbox(m *model) *inbox {
	item, _ := m.itemOf(m.selected)
	in := &inbox{current: item.ID}
	in.refresh(m)
	return in
}

func (in *inbox) refresh(m *model) {
	in.items = slices.DeleteFunc(slices.Clone(m.view.Inbox), func(item fleet.Item) bool { return slices.Contains(in.answered, item.ID) })
	if len(in.items) == 0 {
		in.current = 0
	} else if in.current == 0 {
		in.choose(0)
	}
}

func (in *inbox) index() int {
	return slices.IndexFunc(in.items, func(item fleet.Item) bool { return item.ID == in.current })
}

func (in *inbox) choose(i int) {
	if len(in.items) > 0 {
		in.current, in.top = in.items[min(max(i, 0), len(in.items)-1)].ID, 0
	}
}

func (in *inbox) update(m *model, msg tea.Msg) tea.Cmd {
	press, _ := msg.(tea.KeyPressMsg)
	at := in.index()
	switch {
	case key.Matches(press, closeKey, boardKeys.inbox):
		m.dialog = nil
		return nil
	case key.Matches(press, inboxKeys.move):
		in.choose(at + direction(press).Y)
		return nil
	case at < 0:
		return nil
	}
	item := in.items[at]
	for _, choice := range item.Choices {
		if choice.Key == press.String() {
			return in.answer(m, item, choice)
		}
	}
	t, hasTask := m.view.Task(item.Task)
	switch {
	case key.Matches(press, inboxKeys.write) && item.Kind == fleet.Question:
		m.open(m.answerForm(item))
	case hasTask && key.Matches(press, inboxKeys.pane, inboxKeys.review, boardKeys.stop):
		m.dialog = nil
		m.selectNext(0, func(other api.Task) bool { return other.Name == t.Name })
		return m.commandTask(press, t)
	default:
		in.top += distance(msg, in.height)
	}
	return nil
}

func (in *inbox) answer(m *model, item fleet.Item, choice fleet.Choice) tea.Cmd {
	at := in.index()
	in.answered = append(in.answered, item.ID)
	in.refresh(m)
	if in.choose(at); len(in.items) == 0 {
		m.dialog = nil
	}
	return try(m, api.Answer, api.AnswerRequest{ID: item.ID, Choice: choice.Key}, m.sayAnswer(item), func(err error) tea.Cmd {
		if m.dialog == dialog(in) {
			m.dialog = nil
		}
		return m.complain(err)
	})
}

func (m *model) sayAnswer(item fleet.Item) func(fleet.Choice) tea.Cmd {
	return func(choice fleet.Choice) tea.Cmd { return m.say("Answered " + about(item.Task, choice.Label) + ".") }
}

func (m *model) answerForm(item fleet.Item) *form {
	f := question(fmt.Sprintf("Answer to %s (item %d)", item.Task, item.ID), "answer", newField("", "", "", 4), func(f *form, text string) tea.Cmd {
		return send(m, f, api.Answer, api.AnswerRequest{ID: item.ID, Choice: text}, m.sayAnswer(item))
	})
	f.intro = theme.Cut(plain.Line(item.Text), 300)
	return f
}

// askedShare is the percentage of actions that needed the person, and whether
// that is high enough, over enough of them, to be worth a hint.
func askedShare(actions fleet.Actions) (percent int, high bool) {
	if actions.Total == 0 {
		return 0, false
	}
	percent = min(100*actions.Asked/actions.Total, 100)
	return percent, percent > 30 && actions.Total >= 3
}

func (in *inbox) view(m *model, room image.Point) (string, *tea.Cursor) {
	look := m.look
	box := theme.Box{Width: min(room.X, 100), Title: "Inbox"}
	width := box.Width - 2*margin
	percent, high := askedShare(m.view.Actions)
	if m.view.Actions.Total > 0 {
		box.Status = look.Dim.Render(fmt.Sprintf("%d%% of %s needed you", percent, plain.Count(m.view.Actions.Total, "action")))
	}
	head, hints := in.list(m, width, max(room.Y/4, 1)), []theme.Hint{}
	var text, foot []string
	switch at := in.index(); {
	case len(in.items) == 0:
		head = []string{look.Good.Render("✓") + " Nothing needs you."}
	case at < 0:
		text = []string{look.Dim.Render("That item was settled elsewhere. Press ↓ for the next.")}
	default:
		item := in.items[at]
		for _, line := range wrap(item.Text, width) {
			text = append(text, look.Strong.Render(line))
		}
		if item.Context != "" {
			text = append(text, wrap("\n"+strings.TrimSpace(item.Context), width)...)
		}
		foot = append([]string{""}, choices(look, item, width)...)
		if len(in.items) > 1 {
			hints = append(hints, hint(inboxKeys.move, "select"))
		}
		if item.Task != "" {
			hints = append(hints, hint(inboxKeys.pane, "go to its pane"), hint(inboxKeys.review, "review"))
		}
	}
	if text != nil {
		head = append(head, look.Border.Render(strings.Repeat("─", max(width, 0))))
	}
	if high {
		foot = append(foot, "")
		for _, line := range wrap(`That is over 30% of actions. List routine commands under "allow" in the plan, or answer "always allow this".`, width) {
			foot = append(foot, look.Warn.Render(line))
		}
	}
	text, beyond := in.window(text, room.Y-2-len(head)-len(foot))
	if beyond != "" {
		box.Aside = look.Warn.Render("pgdown " + beyond)
	}
	lines := slices.Concat(head, text, foot)
	lines = append(lines, m.noted(width, min(room.Y-4-len(lines), 8))...)
	return m.frame(box, lines, room, append(hints, hint(closeKey, "back"))...), nil
}

func (in *inbox) list(m *model, width, height int) []string {
	first := max(in.index(), 0) / height * height
	last := min(first+height, len(in.items))
	var lines []string
	for _, item := range in.items[first:last] {
		text, _, _ := strings.Cut(item.Text, "\n")
		task := theme.Fit(plain.Line(cmp.Or(item.Task, "all tasks")), 12)
		kind := theme.Fit(string(item.Kind), 11)
		if item.ID == in.current {
			lines = append(lines, m.look.Selected.Render(theme.Spread("› "+task+" "+kind+plain.Line(text), m.age(item.At), width)))
		} else {
			lines = append(lines, theme.Spread("  "+task+" "+m.look.Dim.Render(kind)+plain.Line(text), dim(m.look, m.age(item.At)), width))
		}
	}
	if more := len(in.items) - len(lines); more > 0 {
		lines = append(lines, m.look.Dim.Render(fmt.Sprintf("  and %d more", more)))
	}
	return lines
}

// age is how long ago something was, once that is a minute.
func (m *model) age(at time.Time) string {
	if m.now.Sub(at) < time.Minute {
		return ""
	}
	return theme.Duration(m.now.Sub(at))
}

func choices(look *theme.Theme, item fleet.Item, width int) []string {
	var lines []string
	add := func(key, label string) {
		for _, line := range wrap(label, width-4) {
			lines, key = append(lines, " "+theme.Fit(look.Key.Render(key), 3)+line), ""
		}
	}
	for _, choice := range item.Choices {
		if choice.Recommended {
			choice.Label += "  (recommended)"
		}
		add(choice.Key, choice.Label)
	}
	switch {
	case item.Kind == fleet.Question:
		add(inboxKeys.write.Help().Key, "answer in your own words")
	case len(item.Choices) == 0:
		lines = append(lines, look.Dim.Render("This is answered in its pane: press enter."))
	}
	return lines
}

// noted lists the latest things that the person is only told of.
func (m *model) noted(width, height int) []string {
	notices := m.view.Notices[len(m.view.Notices)-max(min(len(m.view.Notices), height-2), 0):]
	if len(notices) == 0 {
		return nil
	}
	lines := []string{"", m.look.Dim.Bold(true).Render("For your information")}
	for _, n := range slices.Backward(notices) {
		lines = append(lines, m.look.Dim.Render(theme.Spread(plain.Line(about(n.Task, n.Text)), m.age(n.At), width)))
	}
	return lines
}
