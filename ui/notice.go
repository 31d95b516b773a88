package ui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"sluice/plain"
	"sluice/plan"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

const noticeLasts = 6 * time.Second

// notice is the last thing said to the person. The next key clears it.
type notice struct {
	text    string
	problem bool // it gets a box, and doesn't fade
}

func (m *model) say(text string) tea.Cmd {
	if m.notice.problem {
		return nil
	}
	said := notice{text: text}
	m.notice = said
	return tea.Tick(noticeLasts, func(time.Time) tea.Msg {
		return m.caller.Callback(func() tea.Cmd {
			if m.notice == said {
				m.notice = notice{}
			}
			return nil
		})
	})
}

// saying is say, for when a call has succeeded.
func (m *model) saying(text string) func(api.None) tea.Cmd {
	return func(api.None) tea.Cmd { return m.say(text) }
}

func (m *model) complain(err error) tea.Cmd {
	m.notice = notice{text: err.Error(), problem: true}
	return nil
}

// announce tells the person what is new since an older view.
func (m *model) announce(old api.View) tea.Cmd {
	var cmds []tea.Cmd
	if n := len(m.view.Notices); n > 0 && m.typing == "" && m.view.Notices[n-1].At.After(old.At) {
		cmds = append(cmds, m.say(about(m.view.Notices[n-1].Task, m.view.Notices[n-1].Text)))
	}
	if text := m.summons(old); text != "" && m.blurred {
		sequence := ""
		if m.notifications != plan.NotifyBell && m.notifications != plan.NotifyOff {
			sequence = ansi.Notify("Sluice: " + ansi.Truncate(plain.Line(text), 200, "…"))
		}
		if m.notifications != plan.NotifyDesktop && m.notifications != plan.NotifyOff {
			sequence += "\a"
		}
		cmds = append(cmds, tea.Raw(sequence))
	}
	return tea.Batch(cmds...)
}

// summons names something that has newly come to need the person, if any.
func (m *model) summons(old api.View) string {
	for _, item := range m.view.Inbox {
		if !slices.ContainsFunc(old.Inbox, func(known fleet.Item) bool { return known.ID == item.ID }) {
			return about(item.Task, item.Text)
		}
	}
	for _, t := range m.tasks {
		if before, _ := old.Task(t.Name); before.State != t.State && (isReady(t) || t.State == fleet.Done) {
			return t.Name + " is ready to review"
		}
	}
	return ""
}

func about(task, text string) string {
	if task == "" {
		return text
	}
	return task + ": " + text
}
