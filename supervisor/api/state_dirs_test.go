package api

import (
	"strings"
	"testing"

	"sluice/sandbox"
)

func TestASocketInTmpIsClosedToAgents(t *testing.T) {
	home := Home("/absent/" + strings.Repeat("long", 30) + "/repo")
	socket, err := home.Socket()
	if err != nil {
		t.Fatal(err)
	}
	policy, err := sandbox.New(sandbox.Spec{Closed: home.StateDirs(), NoToolchains: true})
	if err != nil {
		t.Fatal(err)
	}
	if policy.Allows(socket) {
		t.Errorf("an agent could remove %s", socket)
	}
}
