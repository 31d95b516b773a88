package pullrequest

import (
	"cmp"
	"context"
	"time"

	"sluice/fault"
	"sluice/forge"
	"sluice/safe"
	"sluice/supervisor/fleet"
	"sluice/supervisor/store"
)

// follower is the goroutine that watches one pull request. Its fields are guarded by the store's lock.
type follower struct {
	stop   context.CancelFunc
	wake   chan struct{}
	due    time.Time // when the forge is next asked
	read   time.Time // when it last was
	pace   pace
	silent bool // there is nothing to ask it: the pull request has ended, or the forge is not recognised
}

// pace spaces out the questions to the forge.
type pace struct {
	wait    time.Duration
	failing bool
}

const (
	firstWait      = 2 * time.Second
	longestRunning = 30 * time.Second
	longestQuiet   = 2 * time.Minute
	longestFailing = 10 * time.Minute
)

// next returns the pace after an answer. It is quick after a change, and slows while nothing happens or the forge fails.
func (p pace) next(changed bool, checks forge.Result, err error) pace {
	switch {
	case err != nil:
		return pace{max(min(max(2*p.wait, firstWait), longestFailing), forge.RetryAfter(err)), true}
	case changed || p.failing:
		return pace{wait: firstWait}
	case checks == forge.Running:
		return pace{wait: min(max(p.wait*3/2, firstWait), longestRunning)}
	}
	return pace{wait: min(max(p.wait*3/2, firstWait), longestQuiet)}
}

// Start follows the pull requests that the last supervisor left open.
func (p *PullRequests) Start(tx *store.Tx) {
	for _, t := range tx.Tasks {
		p.follow(tx, t.Name())
	}
}

// OnEvent starts and ends the following of pull requests.
func (p *PullRequests) OnEvent(tx *store.Tx, record fleet.Record) {
	switch record.Event.(type) {
	case *fleet.Proposed, *fleet.Restored:
		p.follow(tx, record.Task)
	case *fleet.WorktreeCreated:
		if t := tx.Task(record.Task); t.Proposal == nil && continues(t) {
			_ = tx.Background(record.Task, "finding its pull request", func() { p.followSource(record.Task) })
		}
	case *fleet.Created:
		p.RefsChanged(tx) // it may come after one that is followed
	}
	if _, landed := record.Event.(*fleet.Landed); landed || fleet.Closes(record.Event) {
		if l := p.tasks.Peek(tx, record.Task); l.follower != nil {
			l.follower.stop()
			l.follower = nil
		}
		p.freeIfUnused(tx, record.Task)
	}
}

// follow has a task's pull request read at once, and from then on.
func (p *PullRequests) follow(tx *store.Tx, task string) {
	if !followed(tx.Task(task)) {
		return
	}
	l := p.tasks.Get(tx, task)
	if l.follower == nil {
		ctx, stop := context.WithCancel(p.Store.Context())
		f := &follower{stop: stop, wake: make(chan struct{}, 1)}
		l.follower = f
		_ = tx.Background(task, "following its pull request", func() { p.watch(ctx, task, f) })
	}
	l.follower.due, l.follower.pace.wait, l.follower.silent = time.Time{}, 0, false
	l.follower.wakeUp()
}

func (f *follower) wakeUp() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// BaseMoved looks for a task's work on its base and that one's upstream. It doesn't ask the forge.
func (p *PullRequests) BaseMoved(tx *store.Tx, task string) {
	if f := p.tasks.Peek(tx, task).follower; f != nil {
		f.wakeUp()
	}
}

// RefsChanged is BaseMoved for every task, since a fetch moves only the upstream.
func (p *PullRequests) RefsChanged(tx *store.Tx) {
	for task := range p.tasks.All(tx) {
		p.BaseMoved(tx, task)
	}
}

// Refresh is for someone who is about to look at the tasks. It has the forge asked sooner, and
// waits a moment for the answer if the last one is too old to show, as after a restart.
func (p *PullRequests) Refresh(ctx context.Context) {
	const recent, old, patience = 5 * time.Second, longestQuiet + time.Minute, 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = p.Store.Wait(ctx, func(tx *store.Tx) bool {
		fresh := true
		for task, l := range p.tasks.All(tx) {
			// A closed pull request isn't polled, but it may have been reopened.
			if f := l.follower; f != nil && f.silent && tx.Task(task).Following.Status.State == forge.Closed && time.Since(f.read) > time.Minute {
				p.follow(tx, task)
			}
			if f := l.follower; f != nil && !f.silent && !f.pace.failing && time.Since(f.read) > recent {
				if f.due.After(time.Now()) {
					f.due = time.Time{}
					f.wakeUp()
				}
				fresh = fresh && time.Since(f.read) < old
			}
		}
		return fresh
	})
}

// failureClass is what a failure that lasts has in common from one try to the next. Its message may name a time or a temporary file.
type failureClass struct {
	kind fault.Kind
	moot bool
}

func classOf(err error) failureClass { return failureClass{fault.KindOf(err), fault.IsMoot(err)} }

func (p *PullRequests) watch(ctx context.Context, task string, f *follower) {
	release, reported := func() {}, failureClass{}
	defer func() { release() }()
	for alarm := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-f.wake:
		case <-alarm:
		}
		err := p.check(ctx, task, f)
		if err != nil && classOf(err) != reported {
			reported = classOf(err)
			p.Store.ReportError(task, "following its pull request", err)
		}
		held := release
		release, alarm = func() {}, nil
		p.Store.Do(func(tx *store.Tx) {
			if err == nil && !f.pace.failing {
				reported = failureClass{}
			}
			if t := tx.Task(task); !f.silent && followed(t) {
				alarm = time.After(time.Until(f.due))
				// Otherwise the next command starts a supervisor, which catches up. A task that waits can't do that.
				if tx.Awaited(t) && t.Following.Status.State != forge.Merged {
					release = tx.KeepAlive()
				}
			}
		})
		held()
	}
}

// check asks the forge if that is due, looks for the work on the base, and ends a task that is merged.
// A panic counts as a failure of the forge, so the next try waits longer each time.
func (p *PullRequests) check(ctx context.Context, task string, f *follower) (err error) {
	var asking bool
	p.Store.Do(func(*store.Tx) {
		if asking = !f.silent && !time.Now().Before(f.due); asking {
			f.due = time.Now() // whoever clears it from here on is asking for another reading
		}
	})
	var before fleet.Following
	var failure error
	readable := true
	aborted := safe.Call("reading a pull request", func() error {
		before = p.Store.Task(task).Following
		l, unlock, stopped := p.lock(ctx, task, nil)
		if stopped != nil {
			return stopped
		}
		defer unlock()
		if asking {
			readable, failure = p.poll(ctx, l, task)
		}
		if err = p.searchBase(ctx, l, task); err == nil {
			err = p.conclude(ctx, l, task)
		}
		err = p.maskError(task, l.env, err)
		return nil
	})
	p.Store.Do(func(tx *store.Tx) {
		t := tx.Task(task)
		if t == nil || !asking {
			return
		}
		status := t.Following.Status
		changed := status != before.Status || len(t.Following.Reported) != len(before.Reported)
		f.pace, f.read = f.pace.next(changed, status.Checks, cmp.Or(failure, aborted)), time.Now().Round(0) // a sleep of the machine counts
		if !f.due.IsZero() {
			// A merged one is tried again while the base can't take it.
			f.due, f.silent = time.Now().Add(f.pace.wait), !readable && status.State != forge.Merged
		}
		tx.Notify()
	})
	return cmp.Or(aborted, err)
}
