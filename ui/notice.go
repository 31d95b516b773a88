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

const noticeDuration = 6 * time.Second

// notice is the last thing said to the user. The next key clears it.
type notice struct {
	text    string
	isError bool // it gets a box, and doesn't fade
	at      time.Time
}

func (m *model) showNotice(text string) tea.Cmd {
	if m.notice.isError {
		return nil
	}
	shown := notice{text: text, at: time.Now()}
	m.notice = shown
	return tea.Tick(noticeDuration, func(time.Time) tea.Msg {
		return m.caller.Callback(func() tea.Cmd {
			if m.notice.at.Equal(shown.at) {
				m.notice = notice{}
			}
			return nil
		})
	})
}

// noticeOnSuccess is showNotice, for when a call has succeeded.
func (m *model) noticeOnSuccess(text string) func(api.None) tea.Cmd {
	return func(api.None) tea.Cmd { return m.showNotice(text) }
}

func (m *model) showError(err error) tea.Cmd {
	m.notice = notice{text: err.Error(), isError: true}
	return nil
}

// notifyChanges tells the user what is new since an older view.
func (m *model) notifyChanges(old api.View) tea.Cmd {
	var cmds []tea.Cmd
	if n := len(m.view.Notices); n > 0 && m.current.typing == "" && m.view.Notices[n-1].At.After(old.At) {
		cmds = append(cmds, m.showNotice(withTask(m.label(m.view.Notices[n-1].Task), m.view.Notices[n-1].Text)))
	}
	if text := m.alertText(old); text != "" && m.blurred {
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

// alertText names something that has newly come to need the user, if any.
func (m *model) alertText(old api.View) string {
	for _, item := range m.view.Inbox {
		if !slices.ContainsFunc(old.Inbox, func(known fleet.Item) bool { return known.ID == item.ID }) {
			return withTask(m.label(item.Task), item.Text)
		}
	}
	for _, t := range m.tasks {
		if before, _ := old.Task(t.Name); before.State != t.State && (isReady(t) || t.State == fleet.Done) {
			return m.label(t.Name) + " is ready"
		}
	}
	return ""
}

func withTask(task, text string) string {
	if task == "" {
		return text
	}
	return task + ": " + text
}
