package widget

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"sluice/safe"
	"sluice/supervisor/api"
)

// Caller makes one screen's requests outside Update, and brings their results back into it.
type Caller struct {
	Client *api.Client
	// Context cancels the requests of Call and Try.
	Context context.Context
	// Closed is closed once the screen takes no more results.
	Closed    <-chan struct{}
	ShowError func(error) tea.Cmd
}

// CallbackMsg finishes, inside Update, what a command began. Only the screen
// that owns the Caller runs it, so a late result never reaches a later screen.
type CallbackMsg struct {
	Caller *Caller
	Run    func() tea.Cmd
}

// Callback returns the message that has the caller's screen call run.
func (c *Caller) Callback(run func() tea.Cmd) CallbackMsg { return CallbackMsg{c, run} }

// Try makes a request, and calls done with however it ended.
func Try[P, R any](c *Caller, method api.Method[P, R], params P, done func(R, error) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		result, err := method.Call(c.Context, c.Client, params)
		return c.Callback(func() tea.Cmd { return done(result, err) })
	}
}

// Call is Try for a request whose error only needs showing. done may be nil.
func Call[P, R any](c *Caller, method api.Method[P, R], params P, done func(R) tea.Cmd) tea.Cmd {
	return Try(c, method, params, func(result R, err error) tea.Cmd {
		switch {
		case err != nil:
			return c.ShowError(err)
		case done == nil:
			return nil
		}
		return done(result)
	})
}

// Follow calls each with the results of a stream, in order, and then done with
// how it ended. Only ctx ends the stream early: it can outlive the screen.
func Follow[P, R any](
	ctx context.Context, c *Caller, stream api.Stream[P, R], params P, each func(R) tea.Cmd, done func(error) tea.Cmd,
) tea.Cmd {
	results := make(chan R)
	forward := func(result R) error { //nolint:unparam // Stream.Call gives it its type
		select {
		case results <- result:
		case <-c.Closed:
		}
		return nil
	}
	var err error
	var next tea.Cmd
	next = func() tea.Msg {
		result, more := <-results
		return c.Callback(func() tea.Cmd {
			if !more {
				return done(err)
			}
			return tea.Batch(each(result), next)
		})
	}
	return func() tea.Msg {
		name := "following " + string(stream.Name)
		safe.Go(name, func() {
			defer close(results)
			err = safe.Call(name, func() error { return stream.Each(ctx, c.Client, params, forward) })
		})
		return next()
	}
}
