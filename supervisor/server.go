package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"sluice/fault"
	"sluice/session/holder"
	"sluice/supervisor/api"
	"sluice/supervisor/api/link"
)

// call is one request. Its context ends when the client leaves, so work that
// must not be cut in half runs on the supervisor's context instead.
type call struct {
	context.Context
	api.Caller
}

// peer is the process at the other end of a connection, as the kernel tells it.
type peer struct{ uid, pid int }

// audience says who may call a method.
type audience bool

const (
	anyone audience = false
	person audience = true // refused from inside an agent's process tree
)

type route struct {
	audience audience
	handle   func(c call, params json.RawMessage, reply func(json.RawMessage) error) error
}

type routes map[api.MethodName]route

// needSoundConfig lists what is refused up front while the repository's git config is broken.
var needSoundConfig = []api.MethodName{api.Preview.Name, api.Launch.Name, api.Fork.Name, api.Merge.Name, api.Undo.Name, api.Propose.Name}

func stream[P, R any](r routes, m api.Stream[P, R], who audience, handle func(call, P, func(R) error) error) {
	r[m.Name] = route{who, func(c call, raw json.RawMessage, reply func(json.RawMessage) error) error {
		var params P
		if err := json.Unmarshal(raw, &params); err != nil {
			return fault.Misuse("the request can't be read: %w", err)
		}
		return handle(c, params, func(result R) error {
			encoded, err := json.Marshal(result)
			if err != nil {
				return err
			}
			return reply(encoded)
		})
	}}
}

func method[P, R any](r routes, m api.Method[P, R], who audience, handle func(call, P) (R, error)) {
	stream(r, api.Stream[P, R](m), who, func(c call, params P, yield func(R) error) error {
		result, err := handle(c, params)
		if err != nil {
			return err
		}
		return yield(result)
	})
}

// verb is a method of the person's with no result.
func verb[P any](r routes, m api.Method[P, api.None], handle func(call, P) error) {
	method(r, m, person, func(c call, params P) (api.None, error) { return api.None{}, handle(c, params) })
}

func (s *supervisor) serve(listener net.Listener, calls *sync.WaitGroup) {
	table := s.routes()
	method(table, api.Count, anyone, s.post.count)
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(50 * time.Millisecond) // out of descriptors, for now
			continue
		}
		calls.Go(func() {
			defer conn.Close()
			// Leaving gives a last answer a moment to go out, and waits for no client.
			defer context.AfterFunc(s.ctx, func() { _ = conn.SetDeadline(time.Now().Add(200 * time.Millisecond)) })()
			s.answer(conn.(*net.UnixConn), table)
		})
	}
}

func (s *supervisor) answer(raw *net.UnixConn, table routes) {
	caller, err := identify(raw)
	if err != nil || caller.uid != os.Getuid() {
		return
	}
	conn := api.NewConn(raw)
	var request api.Request
	if line, err := conn.Lines.ReadBytes('\n'); err != nil || json.Unmarshal(line, &request) != nil {
		return
	}
	var done func()
	s.locked(func() {
		// A request that isn't taken goes to the next supervisor. Stopping agents still run hooks and report.
		if !s.leaving || slices.Contains([]api.MethodName{api.Hook.Name, api.Count.Name, api.Down.Name}, request.Method) {
			done = s.enterLocked()
		}
		if request.Method != api.Hook.Name {
			s.forgetMissingTempLocked()
		}
	})
	if done == nil {
		<-s.ctx.Done()
		return
	}
	defer done()
	out := json.NewEncoder(conn)
	if out.Encode(api.Reply{}) != nil {
		return
	}

	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	to, known := table[request.Method]
	err = s.admit(request, known, to.audience, caller)
	if err == nil && slices.Contains(needSoundConfig, request.Method) {
		err = s.repo.CheckConfig(ctx)
	}
	request.Caller.Env = withoutMissingTemp(request.Caller.Env)
	switch {
	case err != nil:
	case request.Method == api.Panes.Name:
		if out.Encode(api.Reply{Done: true}) == nil {
			link.Serve(ctx, conn, s)
		}
		return
	default:
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			cancel()
		}()
		err = s.survive(func() error {
			return to.handle(call{ctx, request.Caller}, request.Params, func(result json.RawMessage) error {
				return out.Encode(api.Reply{Result: result})
			})
		})
	}
	if !errors.Is(err, context.Canceled) || ctx.Err() == nil {
		_ = out.Encode(api.Reply{Done: true, Failure: api.FailureOf(err)})
	}
}

func identify(conn *net.UnixConn) (caller peer, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return caller, err
	}
	controlErr := raw.Control(func(fd uintptr) { caller, err = peerOf(int(fd)) })
	return caller, errors.Join(controlErr, err)
}

func (s *supervisor) admit(request api.Request, known bool, who audience, caller peer) error {
	lasting := slices.Contains([]api.MethodName{api.Stop.Name, api.Down.Name, api.Hook.Name}, request.Method)
	switch {
	case !known, request.Protocol != api.Protocol && !lasting:
		return fault.Refuse(`the running supervisor is from another version of Sluice, and its agents go on under it. When they can be stopped, run "sluice down" and then "sluice resume NAME"; all work stays`)
	case who == anyone:
		return nil
	case slices.Contains(holder.Ancestors(caller.pid), os.Getpid()), getEnv(request.Caller.Env, api.EnvSocket) == s.socket:
		// The variable is for macOS, where an orphan leaves the tree.
		return fault.Refuse(`this belongs to the person, and can't be done from inside an agent's terminal. Ask with "sluice request" or "sluice ask"`)
	}
	return nil
}
