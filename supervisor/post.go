package supervisor

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"sluice/fault"
	"sluice/plain"
	"sluice/plan/handoff"
	"sluice/supervisor/api"
	"sluice/supervisor/board"
)

const (
	// letterLimit leaves room for the largest handoff, escaped.
	letterLimit = 6*handoff.MaxSize + 1024
	// lettersPerSecond bounds an agent's handoffs, requests and questions.
	// Reports are always counted, since refusing one would hide spend.
	lettersPerSecond = 20
	// quiet is how long a handoff file must be left alone to count as written.
	quiet = 200 * time.Millisecond
)

// post reads the agents' outboxes.
type post struct {
	s       *supervisor
	watcher *fsnotify.Watcher // nil if the system has none to spare

	mu    sync.Mutex
	boxes map[string]*outbox // by folder
}

type outbox struct {
	t       *task
	reading sync.Mutex
	settled *time.Timer
	second  time.Time // when the present count began
	count   int
}

func newPost(s *supervisor) *post {
	p := &post{s: s, boxes: map[string]*outbox{}}
	if watcher, err := fsnotify.NewWatcher(); err == nil {
		p.watcher = watcher
		s.jobs.Go(p.listen)
	}
	return p
}

// open makes a task's outbox and begins to read it.
func (p *post) open(t *task) error {
	dir := p.s.home.Outbox(t.name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	_, known := p.boxes[dir]
	if !known {
		p.boxes[dir] = &outbox{t: t, settled: time.AfterFunc(quiet, func() { p.s.takeHandoffFile(t) })}
	}
	if (p.watcher == nil || p.watcher.Add(dir) != nil) && !known {
		p.s.jobs.Go(func() { p.poll(t) })
	}
	return nil
}

func (p *post) box(dir string) *outbox {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.boxes[dir]
}

func (p *post) listen() {
	defer p.watcher.Close()
	for {
		select {
		case <-p.s.ctx.Done():
			return
		case e := <-p.watcher.Events:
			switch box := p.box(filepath.Dir(e.Name)); {
			case box == nil || e.Has(fsnotify.Remove):
			case filepath.Base(e.Name) == api.HandoffFile:
				box.settled.Reset(quiet)
			case strings.HasSuffix(e.Name, api.LetterSuffix):
				p.collect(box.t)
			}
		case <-p.watcher.Errors: // events were lost
			p.mu.Lock()
			for _, box := range p.boxes {
				box.settled.Reset(quiet)
				go p.collect(box.t)
			}
			p.mu.Unlock()
		}
	}
}

func (p *post) poll(t *task) {
	for {
		select {
		case <-p.s.ctx.Done():
			return
		case <-time.After(quiet):
			p.collect(t)
			p.s.takeHandoffFile(t)
		}
	}
}

// collect takes the letters in a task's outbox, oldest first.
func (p *post) collect(t *task) {
	dir := p.s.home.Outbox(t.name)
	box := p.box(dir)
	if box == nil {
		return
	}
	box.reading.Lock()
	defer box.reading.Unlock()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		stem, isLetter := strings.CutSuffix(filepath.Join(dir, entry.Name()), api.LetterSuffix)
		if !isLetter {
			continue
		}
		letter, err := readLetter(stem + api.LetterSuffix)
		if os.Remove(stem+api.LetterSuffix) != nil {
			continue
		}
		if err == nil && letter.Report == nil {
			err = box.admit()
		}
		finish := func() (string, error) { return "", err }
		if err == nil {
			finish = p.s.takeLetter(t, letter)
		}
		p.s.locked(func() {
			p.s.startLocked(t.name, "answering its letter", func() error {
				text, err := finish()
				receipt, _ := json.Marshal(api.Receipt{Text: text, Failure: api.FailureOf(err)})
				if err = board.WriteFile(stem+api.ReceiptSuffix, receipt); err != nil {
					_ = os.WriteFile(stem+api.ReceiptSuffix, nil, 0o600) // takes no room, and ends the agent's wait
				}
				return err
			})
		})
	}
}

// count takes a report that came over the socket.
func (p *post) count(_ call, req api.CountRequest) (api.None, error) {
	box := p.box(req.Outbox)
	if box == nil {
		return api.None{}, fault.Refuse("%s is no task's outbox", req.Outbox)
	}
	_, err := p.s.takeLetter(box.t, api.Letter{Report: &req.Report})()
	return api.None{}, err
}

func readLetter(path string) (letter api.Letter, err error) {
	data, err := plain.ReadFile(path, letterLimit, syscall.O_NOFOLLOW)
	if err = errors.Join(err, json.Unmarshal(data, &letter)); err != nil {
		return letter, fault.Misuse("the letter can't be read: %w", err)
	}
	return letter, nil
}

func (box *outbox) admit() error {
	if now := time.Now(); now.Sub(box.second) > time.Second {
		box.second, box.count = now, 0
	}
	if box.count++; box.count > lettersPerSecond {
		return fault.Refuse("that is over the limit of %d requests a second. Wait, and try again", lettersPerSecond)
	}
	return nil
}
