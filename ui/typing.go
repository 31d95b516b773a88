package ui

import (
	"image"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"

	"sluice/session/terminal"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
)

// enter hands the keys to a task. Only the person takes them back, even if the
// agent ends: the rest of a sentence must not be read as commands.
func (m *model) enter(t api.Task) tea.Cmd {
	switch {
	case t.State == fleet.Queued:
		return m.say(t.Name + " has not started yet.")
	case !isActive(t):
		return m.say("The agent of " + t.Name + " is not running. Press r to start it again.")
	}
	m.selected, m.typing = t.Name, t.Name
	m.tell(terminal.Focus)
	return nil
}

func (m *model) leavePane() {
	m.tell(terminal.Blur)
	m.typing = ""
}

// toPane has no error to report: a lost link shows in the header.
func (m *model) toPane(task string, in terminal.Input) { _ = m.panes.input(task, in) }

// tell reports a change of focus to the pane being typed in, if any.
func (m *model) tell(kind terminal.InputKind) {
	if m.typing != "" {
		m.toPane(m.typing, terminal.Input{Kind: kind})
	}
}

// typed is the short way for a key that only goes to an agent: the scene stays as it is.
func (m *model) typed(msg tea.Msg) bool {
	press, isKey := msg.(tea.KeyPressMsg)
	if !isKey || m.typing == "" || m.history != nil || m.notice.text != "" || key.Matches(press, m.leave) {
		return false
	}
	m.inputs++
	return m.typeIn(press) == nil
}

func (m *model) typeIn(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		if key.Matches(msg, m.leave) {
			m.leavePane()
		} else {
			m.toPane(m.typing, terminal.Input{Kind: terminal.KeyPress, Key: uv.Key(msg)})
		}
	case tea.PasteMsg:
		if err := m.panes.input(m.typing, terminal.Input{Kind: terminal.Paste, Text: []byte(msg.Content)}); err != nil {
			return m.complain(err)
		}
	}
	return nil
}

// point handles the mouse. Inside the pane being typed in it is the agent's;
// a click anywhere else comes back, and selects.
func (m *model) point(msg tea.MouseMsg) tea.Cmd {
	mouse := msg.Mouse()
	at := image.Pt(mouse.X, mouse.Y)
	in := terminal.Input{Kind: terminal.MouseMotion, Mouse: uv.Mouse(mouse)}
	switch msg.(type) {
	case tea.MouseClickMsg:
		in.Kind = terminal.MousePress
	case tea.MouseReleaseMsg:
		in.Kind = terminal.MouseRelease
	case tea.MouseWheelMsg:
		in.Kind = terminal.MouseWheel
	}
	layout := m.layout()
	for _, tile := range layout.tiles {
		screen, task := m.screenOf(tile), m.tasks[tile.index].Name
		if !at.In(screen) {
			continue
		}
		wheel := in.Kind == terminal.MouseWheel
		switch {
		case wheel && m.panes.canvas.WantsWheel(task), !wheel && task == m.typing:
			in.Mouse.X, in.Mouse.Y = at.X-screen.Min.X, at.Y-screen.Min.Y
			m.toPane(task, in)
			return nil
		case mouse.Button == tea.MouseWheelUp && (m.typing == "" || m.typing == task):
			m.selected = task
			return m.openHistory(msg)
		}
	}
	if in.Kind == terminal.MousePress {
		m.leavePane()
		m.selectAt(layout.at(at))
	}
	return nil
}

// below returns a mouse event as seen from a view that begins some rows down.
func below(msg tea.MouseMsg, rows int) tea.Msg {
	mouse := msg.Mouse()
	mouse.Y -= rows
	switch msg.(type) {
	case tea.MouseClickMsg:
		return tea.MouseClickMsg(mouse)
	case tea.MouseReleaseMsg:
		return tea.MouseReleaseMsg(mouse)
	case tea.MouseWheelMsg:
		return tea.MouseWheelMsg(mouse)
	}
	return tea.MouseMotionMsg(mouse)
}
