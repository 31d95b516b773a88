package ui

import (
	"context"
	"slices"
	"sync"
	"time"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"sluice/plan"
	"sluice/session/terminal"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/ui/desk"
	"sluice/ui/paint"
	"sluice/ui/theme"
	"sluice/ui/widget"
)

type model struct {
	ctx           context.Context
	client        *api.Client
	caller        *widget.Caller
	panes         *panes
	look          *theme.Theme
	options       Options
	leave         key.Binding
	notifications plan.Notifications
	stops         sync.WaitGroup

	views    chan tea.Msg
	view     api.View
	tasks    []api.Task // those with a pane
	prospect api.Prospect
	now      time.Time
	ticking  time.Duration // the pace of the tick that is under way, if any
	lost     bool          // the supervisor went away and the next hasn't answered
	fatal    error

	size     terminal.Size
	selected string
	awaited  string // a task just asked for: selected when it appears, unless a key comes first
	zoomed   bool
	typing   string // the task that keys go to
	history  *history
	dialog   widget.Dialog
	desk     *desk.Desk
	reviewed string // the task that the desk was opened on
	notice   notice
	drafts   map[string]*widget.Form // by title: what was typed into forms that were refused

	early   []tea.Msg // input from before the first view
	inputs  int       // counts keys, pastes and clicks
	blurred bool
	colors  terminal.Colors
	scene   *paint.Scene // nil once out of date
}

func newModel(ctx context.Context, client *api.Client, canvas *paint.Canvas, profile colorprofile.Profile) *model {
	m := &model{
		ctx: ctx, client: client, panes: &panes{canvas: canvas}, look: &theme.Theme{Profile: profile},
		leave: typingKeys.leave, views: make(chan tea.Msg), drafts: map[string]*widget.Form{},
	}
	m.caller = &widget.Caller{Client: client, Context: ctx, Closed: ctx.Done(), ShowError: m.complain}
	m.restyle(true)
	return m
}

// restyle changes the theme in place, since the desk shares it.
func (m *model) restyle(dark bool) {
	profile := m.look.Profile
	*m.look = *theme.New(dark, profile > colorprofile.ASCII)
	m.look.Profile = profile
}

func (m *model) Init() tea.Cmd { return tea.Batch(m.watch, m.nextView) }

func (m *model) Update(msg tea.Msg) tea.Cmd {
	if m.typed(msg) {
		return nil
	}
	cmd := m.route(msg)
	if m.desk != nil && m.desk.Left() {
		m.desk = nil
	}
	m.scene = nil
	m.panes.show(m.shown())
	return tea.Batch(cmd, m.tick())
}

func (m *model) route(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case widget.CallbackMsg:
		if msg.Caller == m.caller {
			return msg.Run()
		}
	case api.View:
		return tea.Batch(m.nextView, m.see(msg))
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
		m.panes.setColors(m.colors)
		m.restyle(msg.IsDark())
	case tea.FocusMsg:
		m.blurred = false
		m.tell(terminal.Focus)
	case tea.BlurMsg:
		m.blurred = true
		m.tell(terminal.Blur)
	case desk.Closed:
		return m.closeDesk(msg)
	case widget.ExecMsg:
		return m.lend(msg.Cmd)
	}
	if m.desk != nil {
		return m.desk.Update(msg)
	}
	return nil
}

func (m *model) input(msg tea.Msg) tea.Cmd {
	press, isKey := msg.(tea.KeyPressMsg)
	if m.view.At.IsZero() && (!isKey || press.String() != "ctrl+c") {
		m.early = append(m.early, msg)
		return nil
	}
	switch msg.(type) {
	case tea.KeyPressMsg, tea.PasteMsg, tea.MouseClickMsg:
		m.inputs++
		m.notice, m.awaited = notice{}, ""
	}
	switch mouse, isMouse := msg.(tea.MouseMsg); {
	case isKey && m.typing == "" && key.Matches(press, boardKeys.suspend):
		return paint.Suspend
	case m.desk != nil && isMouse:
		return m.desk.Update(below(mouse, m.body().Min.Y))
	case m.desk != nil:
		return m.desk.Update(msg)
	case m.dialog != nil:
		return m.updateDialog(msg)
	case m.history != nil:
		return m.history.update(m, msg)
	case isMouse:
		return m.point(mouse)
	case m.typing != "":
		return m.typeIn(msg)
	case isKey:
		return m.command(press)
	}
	return m.say("Nothing was pasted. Press enter first, to type in the pane.")
}

func (m *model) updateDialog(msg tea.Msg) tea.Cmd {
	action := m.dialog.Update(msg)
	if press, _ := msg.(tea.KeyPressMsg); action.Unused && key.Matches(press, boardKeys.stop) {
		// Nothing that is merely being read stands in the way of a stop.
		m.dialog = nil
		return m.command(press)
	}
	return action.Apply(&m.dialog)
}

// see takes in a new view.
func (m *model) see(view api.View) tea.Cmd {
	old, place := m.view, m.index()
	m.view, m.now, m.lost = view, view.At, false
	m.tasks = slices.DeleteFunc(slices.Clone(view.Tasks), func(t api.Task) bool {
		return t.State == fleet.Merged || t.State == fleet.Discarded
	})
	if m.selectNext(0, func(t api.Task) bool { return t.Name == m.awaited }) {
		m.awaited = ""
	} else if m.index() < 0 {
		m.selectAt(min(max(place, 0), len(m.tasks)-1))
	}
	if m.history != nil && m.history.task != m.selected {
		m.history = nil
	}
	var cmds []tea.Cmd
	if m.desk != nil {
		cmds = append(cmds, m.desk.Update(view))
	}
	if inbox, open := m.dialog.(*inbox); open {
		inbox.refresh(view)
	}
	if !old.At.IsZero() {
		return tea.Batch(append(cmds, m.announce(old))...)
	}
	cmds = append(cmds, m.followPanes, m.previewAtStart())
	for _, msg := range m.early {
		cmds = append(cmds, m.input(msg))
	}
	m.early = nil
	return tea.Batch(cmds...)
}

func (m *model) index() int {
	return slices.IndexFunc(m.tasks, func(t api.Task) bool { return t.Name == m.selected })
}

// selectAt selects the task at i, if there is one.
func (m *model) selectAt(i int) {
	if i >= 0 && i < len(m.tasks) {
		m.selected = m.tasks[i].Name
	}
}

// needsYou reports whether a task can't go on without the person.
func (m *model) needsYou(t api.Task) bool {
	_, asking := m.itemOf(t.Name)
	return asking || t.State == fleet.Blocked
}

func (m *model) itemOf(task string) (fleet.Item, bool) {
	for _, item := range m.view.Inbox {
		if item.Task == task {
			return item, true
		}
	}
	return fleet.Item{}, false
}

// selectNext moves on to the next task that is wanted, going round.
func (m *model) selectNext(from int, wanted func(api.Task) bool) bool {
	for step := range m.tasks {
		if t := m.tasks[(from+step)%len(m.tasks)]; wanted(t) {
			m.selected = t.Name
			return true
		}
	}
	return false
}

// tick keeps times and countdowns moving. While none is on screen, nothing wakes.
func (m *model) tick() tea.Cmd {
	var pace time.Duration
	if m.view.Usage.Clocks > 0 || len(m.view.Providers) > 0 {
		pace = 20 * time.Second
	}
	counting := func(t api.Task) bool {
		return t.Usage.Clocks > 0 && t.Budget.Time > 0 && m.elapsed(t.Usage) < time.Minute
	}
	if slices.ContainsFunc(m.tasks, counting) || slices.ContainsFunc(m.view.Providers, func(p api.Provider) bool { return p.Open }) {
		pace = time.Second
	}
	if pace == 0 || m.ticking != 0 && m.ticking <= pace {
		return nil
	}
	m.ticking = pace
	return tea.Tick(pace, func(now time.Time) tea.Msg {
		return m.caller.Callback(func() tea.Cmd {
			m.now = now
			if m.ticking == pace {
				m.ticking = 0
			}
			return nil
		})
	})
}

func (m *model) elapsed(u api.Usage) time.Duration {
	return time.Duration(u.Seconds)*time.Second + time.Duration(u.Clocks)*max(m.now.Sub(m.view.At), 0)
}
