package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/supervisor/fleet"
)

func TestTheGateSeesAnEditOfAFiltersScript(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	script := filepath.Join(c.Root, "smudge.sh")
	c.Write(script, "sed s/stored/good/\n")
	c.Write(".gitattributes", "secret filter=own\n")
	c.Write("secret", "stored\n")
	c.Git("config", "filter.own.smudge", "sh "+script)
	c.Git("config", "filter.own.clean", "sed s/.*/stored/")
	c.up("[[check]]\nname = 'tests'\nrun = 'grep good secret'\n" + planned("api"))
	c.Wait("api", fleet.Working)
	c.edit("api", "api/work.txt", "1\n")
	c.Must("gate", "api")

	c.Write(script, "sed s/stored/broken/\n")
	c.Fails(1, "tests", "gate", "api")
	c.Write(script, "sed s/stored/good/\n")
	c.edit("api", "api/work.txt", "2\n")
	c.Must("gate", "api")
}

func TestTheGateSeesAnEditOfTheSystemsAttributes(t *testing.T) {
	t.Parallel()
	c := newTaskFixture(t)
	// The real file is not a test's to write, so git names another.
	dir := filepath.Join(c.Root, "system")
	git := strings.TrimSpace(c.Exec("sh", "-c", "command -v git").Stdout)
	c.Write(dir+"/git", "#!/bin/sh\ncase $* in *GIT_ATTR_SYSTEM) echo "+dir+"/attributes ;; *) exec "+git+` "$@" ;; esac`)
	if err := os.Chmod(dir+"/git", 0o755); err != nil {
		t.Fatal(err)
	}
	c.Setenv("PATH", dir+":"+c.Getenv("PATH"))
	c.up("[[check]]\nname = 'tests'\nrun = 'test ! -e " + dir + "/attributes'\n" + planned("api"))
	c.Wait("api", fleet.Working)
	c.edit("api", "api/work.txt", "1\n")
	c.Must("gate", "api")
	c.Write(dir+"/attributes", "* text eol=crlf\n")
	c.Fails(1, "tests", "gate", "api")
}
