package ui

import (
	"cmp"
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"sluice/session/terminal"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/ui/keymap"
	"sluice/ui/paint"
	"sluice/ui/review"
	"sluice/ui/widget"
)

// model is one repository on the board: its supervisor, its tasks, and what is open of them.
type model struct {
	*board
	name     string // of the repository
	serial   int    // tells it from every other that the board has had
	ctx      context.Context
	unfollow context.CancelFunc
	client   *api.Client
	caller   *widget.Caller
	panes    *panes

	view         api.View
	tasks        []api.Task // those with a pane
	preview      api.LaunchPreview
	now          time.Time
	ticking      time.Duration // the pace of the tick that is in progress, if any
	wasCurrent   bool
	disconnected bool // the supervisor went away and the next hasn't answered

	// The repository stays current while it has keys going to a task, a history or the gate view.
	selected        string
	selectWhenAdded string         // a task just asked for: selected when it appears, unless a key comes first
	missed          string         // the last key, if it was the number of no pane
	typing          string         // the task that keys go to
	typingSide      api.SideKind   // its side pane; empty for its agent
	whenLeft        func() tea.Cmd // what waits for the user to stop typing
	history         *history
	gateView        *review.Screen
	gateTask        string                         // the task that the gate view was opened on
	drafts          map[widget.FormID]*widget.Form // what was typed into forms that were refused
	planner         plannerPages
}

func (m *model) Update(msg tea.Msg) tea.Cmd {
	if m.forwardKey(msg) {
		return nil
	}
	field, inputs := m.current.textField(), m.inputs
	cmd := m.route(msg)
	if m.gateView != nil && m.gateView.Closed() {
		if t, wanted := m.view.Task(m.gateView.ShellFor()); wanted { // at once, since the next key is meant for the shell
			cmd = tea.Batch(cmd, m.openShell(t))
		}
		m.gateView = nil
	}
	if _, isMouse := msg.(tea.MouseMsg); field != nil && m.inputs == inputs && !isMouse && m.current.textField() != field {
		// The user didn't leave the field, so the rest of the text is still to come.
		m.current.typing = cmp.Or(m.current.typing, noPane)
	}
	m.scene = nil
	m.showPanes()
	return tea.Batch(cmd, m.tick(), m.current.loadWhenFirstCurrent())
}

func (m *model) route(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case widget.CallbackMsg:
		if msg.Caller == m.caller {
			return msg.Run()
		}
	case api.View:
		return m.applyView(msg)
	case repositoriesMsg:
		m.follow(m.addAll(msg))
		return nil
	case noticeMsg:
		return m.showNotice(string(msg))
	case tea.KeyPressMsg, tea.PasteMsg, tea.MouseMsg:
		return m.input(msg)
	case tea.WindowSizeMsg:
		m.size = terminal.Size{Cols: msg.Width, Rows: msg.Height}
		return nil
	case tea.ForegroundColorMsg:
		m.colors.Foreground = rgb(msg)
		return nil
	case tea.BackgroundColorMsg:
		m.colors.Background = rgb(msg)
		for _, repo := range m.repos {
			repo.panes.setColors(m.colors)
		}
		m.restyle(msg.IsDark())
	case tea.FocusMsg:
		m.blurred = false
		m.sendFocus(terminal.Focus)
	case tea.BlurMsg:
		m.blurred = true
		m.sendFocus(terminal.Blur)
	case review.ClosedMsg:
		return m.closeGateView(msg)
	case widget.ExecMsg:
		return m.runExternal(msg)
	}
	if m.gateView != nil {
		return m.gateView.Update(msg)
	}
	return nil
}

func (m *model) input(msg tea.Msg) tea.Cmd {
	press, isKey := msg.(tea.KeyPressMsg)
	if m.view.At.IsZero() && (!isKey || !keymap.Interrupt.Is(press)) {
		m.earlyInput = append(m.earlyInput, msg)
		return nil
	}
	switch msg.(type) {
	case tea.KeyPressMsg, tea.PasteMsg, tea.MouseClickMsg:
		m.inputs++
		m.notice = notice{}
		for _, repo := range m.repos {
			repo.selectWhenAdded = ""
		}
	}
	switch mouse, isMouse := msg.(tea.MouseMsg); {
	case isKey && m.typing == "" && keymap.Suspend.Is(press):
		return paint.Suspend
	case m.typing != "" && !isMouse:
		// Nothing that has opened meanwhile takes what is typed for a pane. As in any terminal, typing ends a look at the history.
		m.history = nil
		return m.typeIn(msg)
	case m.gateView != nil && isMouse:
		return m.gateView.Update(shiftMouse(mouse, m.body().Min.Y))
	case m.gateView != nil:
		return m.gateView.Update(msg)
	case m.dialog != nil:
		return m.updateDialog(msg)
	case m.history != nil:
		return m.history.update(m, msg)
	case isMouse:
		return m.handleMouse(mouse)
	case isKey:
		return m.command(press)
	}
	return m.showNotice("Nothing was pasted. Press " + keymap.Open.Key() + " first, to type in the pane.")
}

func (m *model) updateDialog(msg tea.Msg) tea.Cmd {
	action := m.dialog.Update(msg)
	if press, _ := msg.(tea.KeyPressMsg); action.Unused && keymap.Stop.Is(press) {
		// Nothing that is merely being read stands in the way of a stop.
		m.dialog = nil
		return m.command(press)
	}
	return action.Apply(&m.dialog)
}

// loadWhenFirstCurrent reads the plan and fetches, when a repository is first current: only then is either shown.
// That keeps the supervisor busy, so the panes' first frames get a head start.
func (m *model) loadWhenFirstCurrent() tea.Cmd {
	if m.wasCurrent || m.view.At.IsZero() {
		return nil
	}
	m.wasCurrent = true
	load := func() tea.Cmd { return tea.Batch(m.previewAtStart(), m.fetchInBackground()) }
	if len(m.tasks) == 0 {
		return load()
	}
	const headStart = 40 * time.Millisecond
	return tea.Tick(headStart, func(time.Time) tea.Msg { return m.caller.Callback(load) })
}

// applyView takes in a new view.
func (m *model) applyView(view api.View) tea.Cmd {
	old, place := m.view, m.index()
	m.view, m.now, m.disconnected = view, view.At, false
	m.tasks = slices.DeleteFunc(slices.Clone(view.Tasks), func(t api.Task) bool {
		return t.State == fleet.Merged || t.State == fleet.Discarded || m.finishedBeforeToday(t)
	})
	slices.SortStableFunc(m.tasks, func(a, b api.Task) int { return a.Pane - b.Pane })
	if m.hasPane(m.selectWhenAdded) {
		m.selectTask(m.selectWhenAdded)
		m.selectWhenAdded = ""
	} else if m.index() < 0 && len(m.tasks) > 0 {
		m.selected = m.tasks[min(max(place, 0), len(m.tasks)-1)].Name
	}
	if m.inputs == 0 && m.dialog == nil && len(m.current.tasks) == 0 && !m.current.view.At.IsZero() && len(m.earlyInput) == 0 {
		m.selectPlace(0)
	}
	if m.history != nil && !m.belongsTo(m.history.task, m.selected) {
		m.history = nil
	}
	var cmds []tea.Cmd
	if m.gateView != nil {
		cmds = append(cmds, m.gateView.Update(view))
	}
	m.refreshInbox()
	if !old.At.IsZero() {
		return tea.Batch(append(cmds, m.notifyChanges(old))...)
	}
	cmds = append(cmds, m.followPanes)
	if m != m.current {
		return tea.Batch(cmds...)
	}
	if m.options.Notice != "" {
		cmds = append(cmds, m.showNotice(m.options.Notice))
	}
	early := m.earlyInput
	m.earlyInput = nil
	for _, msg := range early {
		cmds = append(cmds, m.current.input(msg))
	}
	return tea.Batch(cmds...)
}
