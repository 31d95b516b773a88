package plain_test

import (
	"testing"

	"sluice/plain"
)

func TestSpendSaysHowAccurateItIs(t *testing.T) {
	for want, spend := range map[string]plain.Spend{
		"?":       {Estimated: true, AtLeast: true},
		"$0":      {USD: new(0.0)},
		"$20":     {USD: new(20.0)},
		"$0.82":   {USD: new(0.816)},
		"<$0.01":  {USD: new(0.0004)},
		"~$0.50":  {USD: new(0.5), Estimated: true},
		"≥$3.31":  {USD: new(3.31), AtLeast: true},
		"≥~$3.31": {USD: new(3.31), Estimated: true, AtLeast: true},
		"≥$0":     {USD: new(0.0004), AtLeast: true},
	} {
		if got := spend.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALimitBelowACentIsExact(t *testing.T) {
	if got := plain.Dollars(0.001); got != "$0.001" {
		t.Errorf("got %q", got)
	}
}
