package plain

import (
	"fmt"
	"strconv"
	"strings"
)

// Spend is an amount of money that was spent, with what is known of its accuracy.
type Spend struct {
	USD       *float64 // nil if unknown
	Estimated bool     // computed from a price table, not reported by the agent
	AtLeast   bool     // leaves out spend of unknown price
}

// String gives "$0.82", with "~" before an estimate and "≥" before a lower
// bound. An unknown amount is "?", and a tiny one "<$0.01": never a false zero.
func (s Spend) String() string {
	if s.USD == nil {
		return "?"
	}
	text := Dollars(*s.USD)
	if tiny := *s.USD > 0 && *s.USD < 0.01; tiny && s.AtLeast {
		text = Dollars(0)
	} else if tiny {
		text = "<" + Dollars(0.01)
	}
	if s.Estimated {
		text = "~" + text
	}
	if s.AtLeast {
		text = "≥" + text
	}
	return text
}

// Dollars formats an exact amount, such as a limit: "$20", "$0.82", "$0.001".
// For what was spent, use Spend.
func Dollars(usd float64) string {
	if usd < 0.01 {
		return "$" + strconv.FormatFloat(usd, 'f', -1, 64)
	}
	return strings.TrimSuffix(fmt.Sprintf("$%.2f", usd), ".00")
}
