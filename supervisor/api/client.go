package api

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"sluice/fault"
	"sluice/worktree"
)

// ErrGone is the error of a call whose supervisor went away. The next call
// starts a new one.
var ErrGone = errors.New("the supervisor went away. Run the command again: the next one recovers its state")

// SuperviseCommand is the hidden command that becomes a supervisor, for the
// repository around its current folder. What it prints before it exits with a
// failure is shown to the client that started it.
const SuperviseCommand = "supervise"

const startLimit = time.Minute

// Client calls one repository's supervisor, and starts it when none runs. It
// holds no connection and is safe for concurrent use.
type Client struct {
	Root   string // the main checkout
	Home   Home
	caller Caller
	socket string
}

// Open returns a client for the repository around dir. The agents that it
// starts get env.
func Open(ctx context.Context, dir string, env []string) (*Client, error) {
	repo, err := worktree.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	home, err := Locate(repo)
	if err != nil {
		return nil, err
	}
	socket, err := home.Socket()
	return &Client{Root: repo.Root, Home: home, socket: socket, caller: Caller{Env: env, Checkout: repo.Checkout, Prefix: repo.Prefix}}, err
}

// At returns a client that only dials: it runs no git and starts no supervisor.
func At(socket string) *Client { return &Client{socket: socket} }

// Shutdown stops every agent and waits until the supervisor has left. It
// reports whether one was running.
func (c *Client) Shutdown(ctx context.Context) (bool, error) {
	_, err := Down.Call(ctx, At(c.socket), None{})
	if _, absent := errors.AsType[*net.OpError](err); absent {
		return false, nil
	}
	if err != nil && !errors.Is(err, ErrGone) {
		return true, err
	}
	// The lock goes with the process. If it stays, a newer supervisor holds it.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	lock := flock.New(c.Home.Lock())
	_, _ = lock.TryLockContext(ctx, 2*time.Millisecond)
	return true, lock.Close()
}

// Panes returns a connection for package link.
func (c *Client) Panes(ctx context.Context) (net.Conn, error) {
	conn, err := c.open(ctx, Panes.Name, json.RawMessage("{}"))
	if err != nil {
		return nil, err
	}
	reply, err := conn.reply()
	if err = errors.Join(err, reply.err()); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// Conn is a connection that is read by lines first, and may be read raw afterwards.
type Conn struct {
	net.Conn
	Lines *bufio.Reader
}

// NewConn wraps a fresh connection.
func NewConn(conn net.Conn) Conn { return Conn{conn, bufio.NewReader(conn)} }

func (c Conn) Read(p []byte) (int, error) { return c.Lines.Read(p) }

func (c Conn) reply() (Reply, error) {
	var reply Reply
	line, err := c.Lines.ReadBytes('\n')
	if err != nil {
		return reply, err
	}
	return reply, json.Unmarshal(line, &reply)
}

// open returns a connection whose request the supervisor has taken. One that
// was leaving never takes it, so sending it again is safe.
func (c *Client) open(ctx context.Context, method MethodName, params json.RawMessage) (Conn, error) {
	request := Request{Protocol: Protocol, Method: method, Caller: c.caller, Params: params}
	conn, err := c.send(ctx, request)
	if err == nil || c.Home == "" {
		return conn, err
	}
	deadline := time.After(startLimit)
	for exited := c.start(); ; {
		select {
		case <-ctx.Done():
			return Conn{}, ctx.Err()
		case <-deadline:
			return Conn{}, fmt.Errorf("the supervisor did not answer within the limit of %s (%w). Its log is %s", startLimit, err, c.Home.Log())
		case failure := <-exited:
			if failure != nil {
				return Conn{}, failure
			}
			// Ours made way for another, which may be leaving in its turn.
			if conn, err = c.send(ctx, request); err == nil {
				return conn, nil
			}
			exited = c.start()
		case <-time.After(4 * time.Millisecond):
			if conn, err = c.send(ctx, request); err == nil {
				return conn, nil
			}
		}
	}
}

func (c *Client) send(ctx context.Context, request Request) (Conn, error) {
	raw, err := new(net.Dialer).DialContext(ctx, "unix", c.socket)
	if err != nil {
		return Conn{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	conn := NewConn(raw)
	if err = json.NewEncoder(conn).Encode(request); err == nil {
		_, err = conn.reply()
	}
	if err != nil {
		_ = conn.Close()
	}
	return conn, err
}

// start runs a supervisor in a session of its own. The channel tells of its
// exit, with what it said if it could not start.
func (c *Client) start() <-chan error {
	exited := make(chan error, 1)
	go func() {
		self, err := os.Executable()
		if err != nil {
			exited <- err
			return
		}
		var said strings.Builder
		cmd := exec.Command(self, SuperviseCommand)
		cmd.Dir, cmd.Env, cmd.Stderr = c.Root, c.caller.Env, &said
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		err = cmd.Run()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			switch text := strings.TrimPrefix(strings.TrimSpace(said.String()), "sluice: "); {
			case !exit.Exited():
				err = nil // killed: the next one recovers
			case text != "":
				err = fault.As(fault.Kind(exit.ExitCode()), errors.New(text))
			}
		}
		exited <- err
	}()
	return exited
}
