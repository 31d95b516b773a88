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
	"sluice/ui/widget"
)

// inbox is the dialog of everything that needs the user.
type inbox struct {
	view  api.View
	items []fleet.Item
	// current is an item's number, not its place. If that item is answered
	// elsewhere, no other moves under a key that was meant for it.
	current  int
	answered []int // not yet gone from the view
	pager    widget.Pager

	// These are the dashboard's.
	age       func(time.Time) string
	onChoice  func(fleet.Item, fleet.Choice) tea.Cmd
	onWrite   func(fleet.Item) tea.Cmd
	onTaskKey func(tea.KeyPressMsg, api.Task) tea.Cmd
}

// newInbox opens on the selected task's item, if it has one.
func (m *model) newInbox() *inbox {
	item, _ := m.itemOf(m.selected)
	in := &inbox{current: item.ID, age: m.age}
	in.onChoice = func(item fleet.Item, choice fleet.Choice) tea.Cmd {
		request := api.AnswerRequest{ID: item.ID, Choice: choice.Key}
		return widget.Try(m.caller, api.Answer, request, func(made fleet.Choice, err error) tea.Cmd {
			if err == nil {
				return m.showAnswered(item, made)
			}
			if m.dialog == widget.Dialog(in) {
				m.dialog = nil
			}
			return m.complain(err)
		})
	}
	in.onWrite = func(item fleet.Item) tea.Cmd {
		m.openForm(m.answerForm(item))
		return nil
	}
	in.onTaskKey = func(press tea.KeyPressMsg, t api.Task) tea.Cmd {
		m.selectNext(0, func(other api.Task) bool { return other.Name == t.Name })
		return m.commandTask(press, t)
	}
	in.refresh(m.view)
	return in
}

func (m *model) showAnswered(item fleet.Item, choice fleet.Choice) tea.Cmd {
	return m.say("Answered " + about(item.Task, choice.Label) + ".")
}

func (in *inbox) Update(msg tea.Msg) widget.Action {
	press, _ := msg.(tea.KeyPressMsg)
	at := in.index()
	switch {
	case key.Matches(press, widget.Back, boardKeys.inbox):
		return widget.Action{Close: true}
	case key.Matches(press, inboxKeys.move):
		in.choose(at + direction(press).Y)
		return widget.Action{}
	case at < 0:
		return widget.Action{}
	}
	item := in.items[at]
	for _, choice := range item.Choices {
		if choice.Key == press.String() {
			in.answered = append(in.answered, item.ID)
			in.refresh(in.view)
			in.choose(at)
			return widget.Action{Close: len(in.items) == 0, Do: func() tea.Cmd { return in.onChoice(item, choice) }}
		}
	}
	t, hasTask := in.view.Task(item.Task)
	switch {
	case key.Matches(press, inboxKeys.write) && item.Kind == fleet.Question:
		return widget.Action{Close: true, Do: func() tea.Cmd { return in.onWrite(item) }}
	case hasTask && key.Matches(press, inboxKeys.pane, inboxKeys.review, boardKeys.stop):
		return widget.Action{Close: true, Do: func() tea.Cmd { return in.onTaskKey(press, t) }}
	}
	in.pager.Update(msg)
	return widget.Action{}
}

func (in *inbox) refresh(view api.View) {
	in.view = view
	in.items = slices.DeleteFunc(slices.Clone(view.Inbox), func(item fleet.Item) bool { return slices.Contains(in.answered, item.ID) })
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
		in.current, in.pager = in.items[min(max(i, 0), len(in.items)-1)].ID, widget.Pager{}
	}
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

func (in *inbox) View(look *theme.Theme, room image.Point) widget.Content {
	width := min(room.X, 94)
	content := widget.Content{Title: "Inbox", Width: width}
	percent, high := askedShare(in.view.Actions)
	if in.view.Actions.Total > 0 {
		content.Status = look.Dim.Render(fmt.Sprintf("%d%% of %s needed you", percent, plain.Count(in.view.Actions.Total, "action")))
	}
	head, hints := in.list(look, width, max((room.Y+2)/4, 1)), []theme.Hint{}
	var text, foot []string
	switch at := in.index(); {
	case len(in.items) == 0:
		head = []string{look.Good.Render("✓") + " Nothing needs you."}
	case at < 0:
		text = []string{look.Dim.Render("That item was answered elsewhere. Press ↓ for the next.")}
	default:
		item := in.items[at]
		for _, line := range widget.Wrap(item.Text, width) {
			text = append(text, look.Strong.Render(line))
		}
		if item.Context != "" {
			text = append(text, widget.Wrap("\n"+strings.TrimSpace(item.Context), width)...)
		}
		foot = append([]string{""}, choices(look, item, width)...)
		if len(in.items) > 1 {
			hints = append(hints, widget.Hint(inboxKeys.move, "select"))
		}
		if item.Task != "" {
			hints = append(hints, widget.Hint(inboxKeys.pane, "go to its pane"), widget.Hint(inboxKeys.review, "review"))
		}
	}
	if text != nil {
		head = append(head, look.Border.Render(strings.Repeat("─", max(width, 0))))
	}
	if high {
		foot = append(foot, "")
		const advice = `That is over 30% of actions. List routine commands under "allow" in the plan, or answer "always allow this".`
		for _, line := range widget.Wrap(advice, width) {
			foot = append(foot, look.Warn.Render(line))
		}
	}
	text = in.pager.Window(text, max(room.Y-len(head)-len(foot), 1))
	if more := in.pager.More(); more != "" {
		content.Aside = look.Warn.Render("pgdown " + more)
	}
	lines := slices.Concat(head, text, foot)
	content.Lines = slices.Concat(lines, in.noted(look, width, min(room.Y-2-len(lines), 8)))
	content.Hints = slices.Concat(hints, []theme.Hint{widget.Hint(widget.Back, "back")})
	return content
}

func (in *inbox) list(look *theme.Theme, width, height int) []string {
	first := max(in.index(), 0) / height * height
	last := min(first+height, len(in.items))
	var lines []string
	for _, item := range in.items[first:last] {
		text, _, _ := strings.Cut(item.Text, "\n")
		task := theme.Fit(plain.Line(cmp.Or(item.Task, "all tasks")), 12)
		kind := theme.Fit(string(item.Kind), 11)
		if item.ID == in.current {
			lines = append(lines, look.Selected.Render(theme.Spread("› "+task+" "+kind+plain.Line(text), in.age(item.At), width)))
		} else {
			lines = append(lines, theme.Spread("  "+task+" "+look.Dim.Render(kind)+plain.Line(text), dim(look, in.age(item.At)), width))
		}
	}
	if more := len(in.items) - len(lines); more > 0 {
		lines = append(lines, look.Dim.Render(fmt.Sprintf("  and %d more", more)))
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
		for _, line := range widget.Wrap(label, width-4) {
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
func (in *inbox) noted(look *theme.Theme, width, height int) []string {
	notices := in.view.Notices[len(in.view.Notices)-max(min(len(in.view.Notices), height-2), 0):]
	if len(notices) == 0 {
		return nil
	}
	lines := []string{"", look.Dim.Bold(true).Render("For your information")}
	for _, n := range slices.Backward(notices) {
		lines = append(lines, look.Dim.Render(theme.Spread(plain.Line(about(n.Task, n.Text)), in.age(n.At), width)))
	}
	return lines
}
