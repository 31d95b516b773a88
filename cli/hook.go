package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"sluice/plain"
	"sluice/session/agent"
	"sluice/supervisor/api"
)

// hook answers an agent CLI's hook. It runs on every tool call, so it builds no
// commands and runs no git. It has no deadline: a held agent waits in it.
func hook(cli, event string) {
	var answer []byte
	payload, err := io.ReadAll(os.Stdin)
	if err == nil {
		request := api.HookRequest{Task: os.Getenv(api.EnvTask), Event: event, Payload: payload}
		answer, err = api.Hook.Call(context.Background(), api.At(os.Getenv(api.EnvSocket)), request)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "sluice: the supervisor did not answer:", plain.Line(err.Error()))
		answer = agent.Unreachable(cli, event)
	}
	_, _ = os.Stdout.Write(answer)
}
