package mergegate_test

import (
	"errors"
	"fmt"
	"net"
	"testing"

	"sluice/mergegate"
	. "sluice/testkit/gitrepo"
	"sluice/worktree"
)

// The gate sees only its own commands, so it can't know who else has written such a file, or counts on it.
func TestWhatTheRunOfAChainedTaskLeftOutsideItsWorktreeStaysAndCostsNoSecondRun(t *testing.T) {
	y := newPoolFixture(t, `echo $N >>$TOP/ran; cd $D; echo $N >>notes; cat notes; [ $N = first ] && exit
		mkdir -p out; if [ $N = second ]; then echo tool >tool; touch $TOP/made; await go; fi; cat tool`)
	dir := y.withSharedDirs()
	y.ends(mergegate.Pass, y.begin("first", mergegate.Awaited))
	y.top("cd " + dir + "; rm notes; echo mine >notes")
	y.sub.Onto = worktree.OID(y.Sh("git rev-parse " + y.sub.Base))
	chained := y.begin("second", mergegate.Awaited)
	y.awaitFile("made")
	y.top("echo mine >" + dir + "/out/report; touch go")
	y.ends(mergegate.Pass, chained)
	y.sub.Onto = ""
	y.ends(mergegate.Pass, y.begin("third", mergegate.Awaited))
	Equal(t, "runs", y.top("xargs <ran"), "first second third")
	Equal(t, "files", y.top("cd "+dir+"; cat notes out/report tool | xargs"), "mine second third mine tool")
}

// speculate judges a tree as the second in the merge queue.
func (y poolFixture) speculate(content string) *judgment {
	y.sub.Onto, y.sub.Speculative = worktree.OID(y.Sh("git rev-parse "+y.sub.Base)), true
	defer func() { y.sub.Onto, y.sub.Speculative = "", false }()
	return y.begin(content, mergegate.Awaited+1)
}

func (y poolFixture) waitsForTurn(j *judgment) {
	y.t.Helper()
	if <-j.done; !errors.Is(j.err, mergegate.ErrWaitsForTurn) || j.showed(mergegate.Fail, "") {
		y.t.Errorf("want it to wait for its turn with no failure shown, got %v and %+v", j.err, j.seen)
	}
}

func TestASpeculativeRunEndsBeforeItsFirstSideEffect(t *testing.T) {
	server := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { server.Close() })
	y := newPoolFixture(t)
	dir := y.withSharedDirs()
	y.top("cd " + dir + "; echo old >db; : >empty")
	list := "cd " + dir + "; ls -l --full-time; cat db"
	before := y.top(list)
	for i, effect := range []string{
		`touch ok`, `cp /bin/true app`, `mkdir out`, `echo new >db`, `echo new >empty`, `rm db`, `chmod 600 db`, `ln -s db link`,
		`install /bin/true myprogram`, `mkdir -m 700 builds`, `mkdir MyAppOut`, `touch db-$SLUICE_PORT`, `echo row >>rows`,
		`mv $(mktemp) moved`, `trap 'rm db' TERM; touch ok & wait`,
		fmt.Sprintf(`git ls-remote git://%s/db`, server.Addr()),
	} {
		y.checks("cd $D; " + effect)
		y.waitsForTurn(y.speculate(fmt.Sprint(i)))
		Equal(t, "the files after "+effect, y.top(list), before)
	}
}

func TestASpeculativeRunMayKeepLogsLocksAndTemporaryFiles(t *testing.T) {
	y := newPoolFixture(t, `set -e; cd $D; echo $N >>runs; echo $N >last.log; : >>run.lock; : >run.lock; rm -f missing; ! mkdir missing/below; mkdir -p $DATA
		t=$(mktemp -d); mkdir $t/a; echo $N >$t/a/db; rm -r $t; echo $N >out.$$; rm out.$$; echo $N >$XDG_CACHE_HOME/go-build/entry
		t=$(mktemp -t a.XXXXXXXXXX); echo $N >$t.out; mkdir $(mktemp -u -t rustXXXXXXXXXX); rm $(mktemp -t a.XXXXX); touch $(date +%s%N)`)
	y.top("cd " + y.withSharedDirs() + "; touch run.lock runs")
	y.ends(mergegate.Pass, y.speculate("first"))
	y.ends(mergegate.Pass, y.speculate("second"))
}

func TestALogThatACheckReadsIsASideEffect(t *testing.T) {
	y := newPoolFixture(t, `echo $N >>$DATA/rows; grep $N $DATA/rows`)
	y.withSharedDirs()
	y.ends(mergegate.Pass, y.begin("first", mergegate.Awaited))
	y.waitsForTurn(y.speculate("second"))
	Equal(t, "rows", y.top("xargs <data/rows"), "first")
	Equal(t, "what doctor says", fmt.Sprint(y.pool().InTurn), "[{check0 it uses the file "+y.Top+"/data/rows}]")
}

func TestASpeculativeRunAddsToNoFileThatTheCheckOnlyReads(t *testing.T) {
	y := newPoolFixture(t, `[ $N = first ] || echo $N >>$DATA/rows; cat $DATA/rows`)
	y.withSharedDirs()
	y.top("echo old >data/rows")
	y.ends(mergegate.Pass, y.begin("first", mergegate.Awaited))
	y.waitsForTurn(y.speculate("second"))
	Equal(t, "rows", y.top("xargs <data/rows"), "old")
}

func TestASpeculativeRunGoesOnOnceItsTurnHasCome(t *testing.T) {
	y := newPoolFixture(t, `echo >>$TOP/in.log; await go; echo $N >$DATA/db`)
	y.withSharedDirs()
	j := y.speculate("good")
	y.awaitFile("in.log")
	j.priority.Set(mergegate.Awaited)
	y.top("touch go")
	y.ends(mergegate.Pass, j)
}

func TestAFirstRunIsCutOffOnlyIfItHoldsNoLock(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ take, release string }{
		"a directory":           {`mkdir -m 700 $DATA/test.lock`, `await go; rmdir $DATA/test.lock`},
		"a file it looked for":  {`[ ! -e $DATA/rows ] && seq 1000 >$DATA/rows`, `await go; rm $DATA/rows`},
		"a file it only writes": {`echo $N >$DATA/out`, `[ $N = next ] || await never`},
	} {
		t.Run(name, func(t *testing.T) {
			y := newPoolFixture(t, c.take+` && echo >>$TOP/in`, c.release)
			y.withSharedDirs()
			y.sub.Parallel = 1
			first := y.begin("first", mergegate.AgentAwaited)
			y.awaitFile("in")
			first.outdate()
			next := y.begin("next", mergegate.Awaited)
			y.until("the next to have begun", func() bool { return next.showed(mergegate.Waiting, "") || next.showed(mergegate.Running, "") })
			y.top("touch go")
			y.ends(mergegate.Pass, next)
		})
	}
}

func TestACheckThatCleansUpIsNotCutOffForAnother(t *testing.T) {
	y := newPoolFixture(t, `[ ! -e $DATA/rows ] && seq 1000 >$DATA/rows && echo >>$TOP/in-$N`, `await go-$N; rm $DATA/rows`, `await last-$N`)
	y.withSharedDirs()
	y.top("touch go-first last-first go-awaited last-awaited")
	y.ends(mergegate.Pass, y.begin("first", mergegate.Awaited))

	outdated := y.begin("outdated", mergegate.Background)
	y.awaitFile("in-outdated")
	outdated.outdate()
	y.top("touch go-outdated")
	if <-outdated.done; outdated.err == nil {
		t.Error("it was not cancelled after its cleanup")
	}
	y.ends(mergegate.Pass, y.begin("awaited", mergegate.Awaited))

	withdrawn := y.begin("withdrawn", mergegate.Background)
	y.awaitFile("in-withdrawn")
	withdrawn.outdate()
	withdrawn.cancel() // as by "sluice gate --cancel"
	<-withdrawn.done
}

func TestACheckThatCleansUpKeepsItsWorktreeUntilItHas(t *testing.T) {
	y := newPoolFixture(t, `[ ! -e $DATA/rows ] && seq 1000 >$DATA/rows && echo >>$TOP/in-$N && await go-$N && rm $DATA/rows`)
	y.withSharedDirs()
	y.sub.Checks[0].Exclusive = new(true)
	y.top("touch go-first go-awaited")
	y.ends(mergegate.Pass, y.begin("first", mergegate.Awaited))
	background := y.begin("background", mergegate.Background)
	y.awaitFile("in-background")
	awaited := y.begin("awaited", mergegate.Awaited)
	y.awaitShown(awaited, mergegate.Waiting, "")
	y.top("touch go-background")
	y.ends(mergegate.Pass, awaited, background)
}

func TestACheckWithNothingLeftToCleanUpIsCutOff(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{
		"it replaces a file":       `rm -f $DATA/out; echo $N >$DATA/out`,
		"it has released its lock": `mkdir $DATA/lock; rmdir $DATA/lock`,
	} {
		t.Run(name, func(t *testing.T) {
			y := newPoolFixture(t, command+`; [ $N = first ] || { echo >>$TOP/in; await never; }`)
			y.withSharedDirs()
			y.top("echo old >data/out")
			y.ends(mergegate.Pass, y.begin("first", mergegate.Awaited))
			outdated := y.begin("outdated", mergegate.Background)
			y.awaitFile("in")
			outdated.outdate()
			if <-outdated.done; outdated.showed(mergegate.Fail, "timed out") {
				t.Error("it ran to its limit")
			}
		})
	}
}
