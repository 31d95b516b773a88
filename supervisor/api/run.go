package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"sluice/fault"
	"sluice/safe"
)

// RunRequest has the supervisor run one command, once the user or a rule allows it.
type RunRequest struct {
	// Argv is the command of `sluice outside`.
	Argv []string `json:"argv,omitempty"`
	// Env is the environment of `sluice outside`. It travels through a pipe, so that no secret in it is written to a file.
	Env []string `json:"-"`
	// HasEnv says that there is such a pipe.
	HasEnv bool `json:"has_env,omitempty"`
	// Command, in place of those, is a CLI's shell command that is about to start.
	Command string `json:"command,omitempty"`
	// Refused says that it has run without credentials, and a registry refused it.
	Refused bool `json:"refused,omitempty"`
	// Offline says that the caller can't reach the network.
	Offline bool   `json:"offline,omitempty"`
	Dir     string `json:"dir"`
	// Pipes is a directory of named pipes in the outbox. They carry the output where a sandbox allows no socket.
	Pipes string `json:"pipes"`
}

// RunResult is how a command ended.
type RunResult struct {
	Status int `json:"status"`
	// InPlace says that nothing was run: the caller may run it where it is.
	InPlace bool `json:"in_place,omitempty"`
}

// The named pipes. The caller holds the last open for writing, so its end shows that the caller has gone.
const (
	stdoutPipe = "stdout"
	stderrPipe = "stderr"
	callerPipe = "caller"
	envPipe    = "env"
)

// envLimit is more than a process can be started with.
const envLimit = 8 << 20

const envEnd = "\x00\x00"

// Run sends a request through the outbox, copies the command's output, and waits for its end.
func Run(ctx context.Context, outbox string, req RunRequest, stdout, stderr io.Writer) (RunResult, error) {
	dir, err := os.MkdirTemp(outbox, ".run-")
	if err != nil {
		return RunResult{}, fmt.Errorf("can't write to the outbox: %w", err)
	}
	defer os.RemoveAll(dir)
	var copying safe.Group
	defer copying.Wait()
	for name, out := range map[string]io.Writer{stdoutPipe: stdout, stderrPipe: stderr, callerPipe: nil} {
		reader, writer, err := makePipe(filepath.Join(dir, name))
		if err != nil {
			return RunResult{}, err
		}
		// Until the reply, this end keeps the reader from seeing the end of the output.
		defer writer.Close()
		copying.Go("copying a command's output", func() {
			defer reader.Close()
			if out != nil {
				_, _ = io.Copy(out, reader) // if nobody reads on, the command gets the broken pipe
			}
		})
	}
	if req.HasEnv = req.Env != nil; req.HasEnv {
		reader, writer, err := makePipe(filepath.Join(dir, envPipe))
		if err != nil {
			return RunResult{}, err
		}
		defer reader.Close() // it keeps what was written until the supervisor reads it
		copying.Go("sending the variables", func() {
			defer writer.Close()
			_, _ = writer.WriteString(strings.Join(req.Env, "\x00") + envEnd) // the supervisor misses the end of a failed write
		})
	}
	req.Pipes = filepath.Base(dir)
	reply, err := post(ctx, outbox, OutboxRequest{Run: &req})
	return reply.Run, err
}

func makePipe(path string) (reader, writer *os.File, err error) {
	if err = syscall.Mkfifo(path, 0o600); err != nil {
		return nil, nil, fmt.Errorf("making a pipe in the outbox: %w", err)
	}
	if reader, err = openPipe(os.OpenFile, path, os.O_RDONLY); err != nil {
		return nil, nil, err
	}
	if writer, err = openPipe(os.OpenFile, path, os.O_WRONLY); err != nil {
		reader.Close()
	}
	return reader, writer, err
}

// openPipe doesn't wait for the other end, and opens nothing but a named pipe.
func openPipe(open func(string, int, fs.FileMode) (*os.File, error), name string, flag int) (*os.File, error) {
	file, err := open(name, flag|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		file.Close()
		return nil, fmt.Errorf("%s is not a named pipe", name)
	}
	return file, syscall.SetNonblock(int(file.Fd()), false)
}

// Streams is where a command's output goes to reach the caller.
type Streams struct{ Stdout, Stderr *os.File }

// Close ends the output.
func (s Streams) Close() {
	s.Stdout.Close()
	s.Stderr.Close()
}

// readEnv waits until the caller has written its variables, or has gone.
func (r *RunRequest) readEnv(root *os.Root) error {
	if !r.HasEnv {
		return nil
	}
	pipe, err := openPipe(root.OpenFile, filepath.Join(r.Pipes, envPipe), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer pipe.Close()
	data, err := io.ReadAll(io.LimitReader(pipe, envLimit))
	text, whole := strings.CutSuffix(string(data), envEnd)
	if !whole {
		return errors.Join(errors.New("its variables are incomplete"), err)
	}
	r.Env = strings.Split(text, "\x00")
	return nil
}

// OpenStreams is the supervisor's side of Run, and fills in Env. It calls gone when the caller has exited.
func (r *RunRequest) OpenStreams(outbox string, gone func()) (s Streams, err error) {
	root, err := os.OpenRoot(outbox)
	if err != nil {
		return s, err
	}
	defer root.Close()
	var failures [3]error
	var caller *os.File
	s.Stdout, failures[0] = openPipe(root.OpenFile, filepath.Join(r.Pipes, stdoutPipe), os.O_WRONLY)
	s.Stderr, failures[1] = openPipe(root.OpenFile, filepath.Join(r.Pipes, stderrPipe), os.O_WRONLY)
	caller, failures[2] = openPipe(root.OpenFile, filepath.Join(r.Pipes, callerPipe), os.O_RDONLY)
	if err := errors.Join(errors.Join(failures[:]...), r.readEnv(root)); err != nil {
		s.Close()
		caller.Close()
		return s, fault.Misuse("the request's pipes can't be opened: %w", err)
	}
	// A caller that is killed can't remove them.
	for _, name := range []string{stdoutPipe, stderrPipe, callerPipe, envPipe, ""} {
		_ = root.Remove(filepath.Join(r.Pipes, name))
	}
	safe.Go("watching a command's caller", func() {
		defer gone()
		defer caller.Close()
		_, _ = caller.Read(make([]byte, 1))
	})
	return s, nil
}
