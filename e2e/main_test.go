// Package e2e tests the built binary as its users meet it: by commands, and by
// keys in a real terminal.
package e2e

import (
	"testing"

	"sluice/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestScript(t *testing.T) {
	t.Parallel()
	rig.Scripts(t, "../testdata/script")
}
