package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"sluice/plain"
	"sluice/safe"
	"sluice/session/holder"
	"sluice/worktree"
)

// Stop ends process trees, roles included, and returns once the work is
// snapshotted. A snapshot that failed is its error. See also Client.Stop.
var Stop = Method[StopRequest, None]{"stop"}

// StopReporting is Stop for a request that sets Report.
var StopReporting = Stream[StopRequest, StopReport](Stop)

// Down stops every agent and then the supervisor. See Client.Shutdown.
var Down = Stream[StopRequest, StopReport]{"down"}

// StopRequest names the tasks to stop.
type StopRequest struct {
	Tasks []string `json:"tasks,omitempty"`
	All   bool     `json:"all,omitempty"`
	// Report asks for a failed snapshot in a StopReport, and not as an error.
	Report bool `json:"report,omitempty"`
}

// StopReport says how a stop is going, and at last how it went.
type StopReport struct {
	Saving    []Files  `json:"saving,omitempty"` // what takes long
	Unsaved   []Files  `json:"unsaved,omitempty"`
	Cancelled []string `json:"cancelled,omitempty"` // the tasks whose landings were
	// Survivors counts, by task, the processes that could not be ended.
	Survivors map[string]int `json:"survivors,omitempty"`
	// Pids lists those processes under the same keys. For what belongs to no task, the key says where it was started.
	Pids map[string][]int `json:"pids,omitempty"`
	// Saved is true if every stopped task's work is known to be in a snapshot.
	Saved bool `json:"saved,omitempty"`
	// Signalled is true if a supervisor had no socket, and was ended with all of its agents.
	Signalled bool `json:"-"`
}

// Err is not nil if something that was to be stopped still runs.
func (r StopReport) Err() (err error) {
	for _, task := range slices.Sorted(maps.Keys(r.Survivors)) {
		next := `Find them with "ps", and end them yourself`
		if pids := r.Pids[task]; len(pids) > 0 {
			next = `End them yourself, as with "sudo kill ` + strings.Trim(fmt.Sprint(pids), "[]") + `"`
		}
		err = errors.Join(err, fmt.Errorf(`%s is not fully stopped: %d of its processes could not be ended, as when they run `+
			`as another user or wait for a file system. %s`, task, r.Survivors[task], next))
	}
	return err
}

// AddSurvivor counts a process once. task is empty if it is not known to be a task's.
func (r *StopReport) AddSurvivor(task string, left holder.Survivor) {
	for _, pids := range r.Pids {
		if slices.Contains(pids, left.Pid) {
			return
		}
	}
	if r.Survivors == nil {
		r.Survivors = map[string]int{}
	}
	if r.Pids == nil {
		r.Pids = map[string][]int{}
	}
	task = cmp.Or(task, "what ran in "+plain.Line(left.Dir))
	r.Survivors[task]++
	r.Pids[task] = append(r.Pids[task], left.Pid)
}

// addSurvivors adds those that no supervisor has reported, since it was gone by then.
func (r *StopReport) addSurvivors(home Home) {
	for _, left := range holder.Survivors(home.Survivors()) {
		r.AddSurvivor("", left)
	}
}

// Files is a task's worktree.
type Files struct {
	Task    string `json:"task"`
	Dir     string `json:"dir"`
	Failure string `json:"failure,omitempty"` // of its snapshot
	Gone    bool   `json:"gone,omitempty"`    // Dir no longer exists

	Skipped []worktree.Skipped `json:"skipped,omitempty"` // by a snapshot that was made
}

// Problem words a snapshot that failed, or that leaves something out.
func (f Files) Problem() string {
	if len(f.Skipped) > 0 {
		return fmt.Sprintf("%s is stopped, and its snapshot leaves out %s (%s). Whatever it leaves out is only in %s.",
			f.Task, plain.Count(len(f.Skipped), "path"), f.Skipped[0], f.Dir)
	}
	if f.Gone {
		return fmt.Sprintf("%s is stopped, but no snapshot could be made (%s), and its worktree %s is gone. Only its earlier snapshots are left.",
			f.Task, f.Failure, f.Dir)
	}
	return plain.Sprintf(`%s is stopped, but no snapshot could be made (%s). Its files are only in %s. `+
		`Once that is fixed, "sluice stop %[1]s" makes one.`,
		f.Task, f.Failure, f.Dir)
}

// Stop stops tasks by whatever means there are. saving hears what takes long.
func (c *Client) Stop(ctx context.Context, req StopRequest, saving func([]Files)) (StopReport, error) {
	report, err := c.stop(ctx, StopReporting, req, saving)
	if report.Signalled {
		report.addSurvivors(c.Home)
	}
	if err == nil && req.All {
		err = c.shutDownOthers(ctx, &report, saving)
	}
	return report, errors.Join(err, report.Err())
}

// Shutdown stops every agent and waits until the supervisor has left. ran
// reports whether one was running.
func (c *Client) Shutdown(ctx context.Context, saving func([]Files)) (report StopReport, ran bool, err error) {
	if report, ran, err = c.shutDown(ctx, c.Home, saving); err == nil {
		err = c.shutDownOthers(ctx, &report, saving)
	}
	return report, ran, errors.Join(err, report.Err())
}

func (c *Client) shutDownOthers(ctx context.Context, report *StopReport, saving func([]Files)) (err error) {
	for _, other := range allSupervisors(c.repo) {
		if other.Home != c.Home {
			theirs, _, failure := c.shutDown(ctx, other.Home, saving)
			report.Saved, report.Unsaved = report.Saved && theirs.Saved, append(report.Unsaved, theirs.Unsaved...)
			err = errors.Join(err, failure, theirs.Err())
		}
	}
	return err
}

func (c *Client) shutDown(ctx context.Context, home Home, saving func([]Files)) (report StopReport, ran bool, err error) {
	defer report.addSurvivors(home)
	passive := &Client{Home: home, repo: c.repo}
	report, err = passive.stop(ctx, Down, StopRequest{}, saving)
	if _, absent := errors.AsType[*net.OpError](err); absent {
		waitForRelease(ctx, home.FamilyLock(), 3*time.Second) // the holders of a supervisor that has just died are still at work
		return report, false, nil
	}
	if err != nil && !errors.Is(err, ErrGone) {
		return report, true, err
	}
	// The lock goes with the process. If it stays, a newer supervisor holds it.
	waitForRelease(ctx, home.Lock(), 5*time.Second)
	return report, true, nil
}

func waitForRelease(ctx context.Context, file string, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	lock := flock.New(file, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	_, _ = lock.TryLockContext(ctx, 2*time.Millisecond)
}

func (c *Client) stop(ctx context.Context, method Stream[StopRequest, StopReport], req StopRequest, saving func([]Files)) (report StopReport, err error) {
	// A suspended supervisor takes the connection and never answers.
	defer safe.AfterFunc(time.Second, "waking the supervisor", func() {
		if running, ok := c.running(); ok {
			_ = running.signal(c.repo, syscall.SIGCONT)
		}
	}).Stop()
	req.Report = true
	err = method.Each(ctx, c, req, func(next StopReport) error {
		if report = next; len(next.Saving) > 0 {
			saving(next.Saving)
		}
		return nil
	})
	if lost, ok := errors.AsType[unreachable](err); ok {
		return StopReport{Signalled: true}, c.terminate(ctx, lost.Running)
	}
	return report, err
}

// terminate has a supervisor do what it does for Down.
func (c *Client) terminate(ctx context.Context, running Running) error {
	if err := running.signal(c.repo, syscall.SIGTERM); err != nil {
		return err
	}
	for deadline := time.After(startLimit); running.lives(c.repo); {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return fmt.Errorf(`the supervisor was told to stop, and has not left within the limit of %s. "kill -9 %d" ends it and its agents`,
				startLimit, running.Pid)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}
