package cli

import (
	"math"

	"github.com/spf13/cobra"

	"sluice/fault"
	"sluice/supervisor/api"
)

func (a *app) report() *cobra.Command {
	var (
		turns, toolCalls, tokens int64
		usd                      float64
		report                   api.Report
	)
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Add to a custom agent's counters",
		Long: `Budgets hold a custom agent by what it reports, and its errors count towards the
circuit breaker. A counter that is never reported stays unknown.`,
		Example: `  sluice report --turns 1 --tokens 5200 --usd 0.03
  sluice report --error rate_limit`,
		Args: argRange(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if min(turns, toolCalls, tokens) < 0 || usd < 0 || math.IsNaN(usd) || math.IsInf(usd, 0) {
				return fault.Misuse("a report can only add to a counter. Give a figure of 0 or more")
			}
			report.Turns, report.ToolCalls = ifGiven(cmd, "turns", &turns), ifGiven(cmd, "tool-calls", &toolCalls)
			report.Tokens, report.USD = ifGiven(cmd, "tokens", &tokens), ifGiven(cmd, "usd", &usd)
			if report == (api.Report{}) {
				return fault.Misuse("there is nothing to report. Add --turns, --tool-calls, --tokens, --usd or --error")
			}
			outbox, err := a.outboxOf(cmd)
			if err == nil {
				err = api.SendReport(cmd.Context(), a.getenv(api.EnvSocket), outbox, report)
			}
			if err != nil {
				return err
			}
			return emit(a, api.OutboxReply{}, func() {})
		},
	}
	cmd.Flags().Int64Var(&turns, "turns", 0, "`N` more turns")
	cmd.Flags().Int64Var(&toolCalls, "tool-calls", 0, "`N` more tool calls")
	cmd.Flags().Int64Var(&tokens, "tokens", 0, "`N` more tokens")
	cmd.Flags().Float64Var(&usd, "usd", 0, "`X` more dollars")
	cmd.Flags().StringVar((*string)(&report.Error), "error", "", "an API error's `KIND`: rate_limit, server, timeout, login, bad_request, usage_limit, or an HTTP status")
	return cmd
}

func ifGiven[T int64 | float64](cmd *cobra.Command, flag string, value *T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return value
}
