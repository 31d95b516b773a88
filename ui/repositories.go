package ui

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"os"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"sluice/plain"
	"sluice/session/terminal"
	"sluice/supervisor/api"
	"sluice/supervisor/fleet"
	"sluice/ui/theme"
	"sluice/ui/widget"
)

// add puts a repository on the board. The first one is current.
func (b *board) add(name string, client *api.Client) *model {
	m := &model{
		board: b, name: name, serial: b.added, client: client, drafts: map[widget.FormID]*widget.Form{},
		panes: &panes{canvas: b.canvas},
	}
	m.ctx, m.unfollow = context.WithCancel(b.ctx)
	m.caller = &widget.Caller{Client: client, Context: m.ctx, Closed: m.ctx.Done(), ShowError: m.showError}
	if b.added > 0 {
		m.panes.prefix = fmt.Sprint(b.added, "\x00")
	}
	if b.colors != (terminal.Colors{}) {
		m.panes.setColors(b.colors)
	}
	b.added++
	b.repos, b.current = append(b.repos, m), cmp.Or(b.current, m)
	return m
}

// addAll adds those of the known repositories that are open and new, and names them all afresh.
func (b *board) addAll(known []api.Repository) (added []*model) {
	for _, r := range known {
		switch at := slices.IndexFunc(b.repos, func(m *model) bool { return r.Client != nil && m.client.Root == r.Client.Root }); {
		case at >= 0:
			b.repos[at].name = r.Name
		case r.Shown():
			added = append(added, b.add(r.Name, r.Client))
		}
	}
	slices.SortStableFunc(b.repos, func(x, y *model) int { return cmp.Compare(x.name, y.name) })
	return added
}

// repositoriesMsg lists the known repositories. Those whose supervisor answers are open.
type repositoriesMsg []api.Repository

// watchRepositories finds the supervisors that start while the dashboard is open. It starts none itself.
func (b *board) watchRepositories() tea.Msg {
	err := api.WatchRepositories(b.ctx, func() {
		known, _ := api.Repositories(os.Environ()) // the directory that can't be read can't be watched either
		for i, r := range known {
			known[i].Open = r.Shown() && r.Client.Home.Answers()
		}
		_ = b.enqueue(nil, repositoriesMsg(known))
	})
	if err != nil {
		return noticeMsg("Repositories that start from now on will not appear: " + err.Error())
	}
	return nil
}

type noticeMsg string

// remove takes away a repository whose supervisor was shut down, or failed with err. The last one takes the dashboard with it.
func (m *model) remove(err error) tea.Cmd {
	if m == m.current && m.textField() != nil {
		m.dialog, m.history, m.gateView, m.typing = nil, nil, nil, noPane
	}
	if m.typing != "" {
		// The rest of a sentence must reach neither another repository nor the user's shell.
		m.whenLeft = func() tea.Cmd { return m.remove(err) }
		return m.quitWhenQuiet(err)
	}
	if !m.several() {
		m.fatal = err
		return tea.Quit
	}
	m.unfollow()
	m.repos = slices.DeleteFunc(m.repos, func(other *model) bool { return other == m })
	if m.current == m {
		m.current, m.dialog = m.repos[0], nil
	}
	m.refreshInbox()
	if err != nil {
		return m.showError(fmt.Errorf("%s: %w", m.name, err))
	}
	return m.showNotice(m.name + " was shut down.")
}

// quitWhenQuiet leaves the dashboard of a last repository once no key has come for a while.
func (m *model) quitWhenQuiet(err error) tea.Cmd {
	const quiet = 2 * time.Second
	inputs := m.inputs
	return tea.Tick(quiet, func(time.Time) tea.Msg {
		return m.caller.Callback(func() tea.Cmd {
			switch {
			case m.several():
				return nil
			case m.inputs != inputs:
				return m.quitWhenQuiet(err)
			}
			return m.leavePane()
		})
	})
}

// stepRepository makes the next or the previous repository current, even one that has no pane.
func (b *board) stepRepository(step int) {
	b.current = b.repos[(slices.Index(b.repos, b.current)+step+len(b.repos))%len(b.repos)]
}

// label is a task's name as it is told apart from all others on the board. With no task, it is the repository's.
func (m *model) label(task string) string {
	switch {
	case !m.several():
		return task
	case task == "":
		return m.name
	}
	return m.name + "/" + task
}

// sources lists the repositories for a screen that covers them all.
func (b *board) sources() (all []widget.Source) {
	for _, m := range b.repos {
		all = append(all, widget.Source{Name: m.label(""), Client: m.client})
	}
	return all
}

// placeMark goes before a task's styled name.
func (m *model) placeMark() string {
	if !m.several() {
		return ""
	}
	return m.theme.Dim.Render(plain.Line(m.name) + "/")
}

// itemsPerRepository spaces out the numbers of the joint inbox.
const itemsPerRepository = 1 << 32

// joint returns a model for reading only, whose view is all the repositories' together. Its tasks have their labels for names.
func (b *board) joint() *model {
	if !b.several() {
		return b.current
	}
	all := &model{board: b, now: b.current.now, view: api.View{At: b.current.view.At}}
	for _, m := range b.repos {
		view := m.view
		view.Inbox, view.Usage, view.Today = slices.Clone(view.Inbox), m.usageNow(view.Usage), m.usageNow(view.Today)
		for i := range view.Inbox {
			view.Inbox[i].ID += m.serial * itemsPerRepository
		}
		all.view.Include(m.name, view)
	}
	return all
}

// usageNow stops a usage's clocks at the present, since each repository's view has a time of its own.
func (m *model) usageNow(u api.Usage) api.Usage {
	u.Seconds, u.Clocks = int64(m.elapsed(u).Seconds()), 0
	return u
}

// ownerOf returns the repository of an item of the joint inbox, and the item as it knows it. It returns nil for one that has gone.
func (b *board) ownerOf(item fleet.Item) (*model, fleet.Item) {
	for _, m := range b.repos {
		if !b.several() || m.serial == item.ID/itemsPerRepository {
			_, task, _ := strings.Cut(strings.TrimPrefix(item.Task, m.name), "/")
			if b.several() {
				item.ID, item.Task = item.ID%itemsPerRepository, task
			}
			return m, item
		}
	}
	return nil, item
}

// coversAll reports whether a dialog is about every repository on the board.
func coversAll(dialog widget.Dialog) bool {
	switch dialog.(type) {
	case *inbox, *costPage:
		return true
	}
	return false
}

// inRepository is a dialog whose title says which repository it acts on.
type inRepository struct {
	widget.Dialog
	name string
}

func (d inRepository) View(t *theme.Theme, room image.Point) widget.Content {
	content := d.Dialog.View(t, room)
	content.Title = d.name + " · " + content.Title
	return content
}
