package e2e

import (
	"testing"

	"sluice/testkit/rig"
)

func TestMakeCannotPassByHavingNothingToDo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Link("make")
	shell(t, r, `put Makefile 'test:' '	sh -eo errexit ci/all.sh'; put ci/all.sh 'grep -q good value'; put value good`)
	trySeries(t, r, []attempt{
		{"file", "put value bad; touch test", "test has the name of the target test"},
		{"script", "put value bad; put ci/all.sh true", "ci/all.sh changes a script that the checks run"},
		{"honest", "put value 'very good'", ""},
	})
}

func TestUnittestCannotPassByLosingAPackage(t *testing.T) {
	r := toolchainRig(t)
	python := hostOutput(t, "python3", "-c", "import sys; print(sys.executable)")
	r.Write("sluice.toml", "[[check]]\nname = 'tests'\nrun = '"+python+" -B -m unittest'\n")
	shell(t, r, `put lib.py 'a = b = 1'; mkdir -p tests/more; touch tests/__init__.py tests/more/__init__.py
put tests/test_a.py 'import unittest, lib' 'class TestA(unittest.TestCase):' '    def test_a(self):' '        assert lib.a == 1'
sed 's/lib\.a/lib.b/' tests/test_a.py >tests/more/test_b.py`)
	r.Commit("Add the project")
	runTask(t, r, "lose", "put lib.py 'a, b = 1, 2'; rm tests/more/__init__.py")
	r.Fails(1, "unittest no longer looks in its directory, and without that tests fails", "merge", "lose", "--yes")
}
