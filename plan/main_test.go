package plan

import (
	"testing"

	"sluice/session/holder"
)

func TestMain(m *testing.M) {
	holder.Main()
	m.Run()
}
