package cli

import (
	"context"
	"fmt"
	"io"

	"sluice/plain"
	"sluice/session/agent"
	"sluice/supervisor/api"
)

// hook answers an agent CLI's hook. It runs on every tool call, so it builds no
// commands and runs no git. It has no deadline: a held agent waits in it.
func (a *app) hook(ctx context.Context, cli, event string) {
	var answer []byte
	payload, err := io.ReadAll(a.Stdin)
	if err == nil {
		request := api.HookRequest{Task: a.getenv(api.EnvTask), Event: event, Payload: payload}
		answer, err = api.Hook.Call(ctx, api.At(a.getenv(api.EnvSocket)), request)
	}
	if err != nil {
		fmt.Fprintln(a.Stderr, "sluice: the supervisor did not answer:", plain.Line(err.Error()))
		answer = agent.Unreachable(cli, event)
	}
	_, _ = a.Stdout.Write(answer)
}
