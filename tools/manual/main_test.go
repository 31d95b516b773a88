package main

import (
	"os"
	"strings"
	"testing"

	"sluice/cli"
)

func TestGeneratedPagesAreCurrent(t *testing.T) {
	for path, want := range pages() {
		if got, _ := os.ReadFile("../../" + path); string(got) != want {
			t.Errorf(`%s is out of date. Run "go run ./tools/manual".`, path)
		}
	}
}

func TestEveryCommandHasAnExampleAndAPlaceInTheManPage(t *testing.T) {
	man := string(manPage())
	for _, cmd := range cli.Root(cli.ThisProcess()).Commands() {
		if !cmd.Hidden && (!strings.Contains(cmd.Example, "sluice "+cmd.Name()) || !strings.Contains(man, ".SH sluice "+cmd.Name())) {
			t.Errorf("%s lacks an example or a section", cmd.Name())
		}
	}
}
