package mergegate_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"sluice/mergegate"
	"sluice/plan"
	. "sluice/testkit/gitrepo"
)

// Only the tree "ahead" leaves the data. The others pass if they find it.
func TestNoCheckPassesOnWhatASpeculativeRunLeft(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ leave, find string }{
		"a digest":           {`echo ok >$F`, `grep ok $F`},
		"only its name":      {`touch $F`, `test -e $F`},
		"a directory":        {`mkdir -p $F/a; echo ok >$F/a/b`, `grep ok $F/a/b`},
		"a listing":          {`touch $F`, `ls $D | grep app-`},
		"added to, and read": {`echo ok >$F`, `echo more >>$F; grep ok $F || { rm $F; false; }`},
		"lines":              {`echo ok >>$D/rows`, `grep ok $D/rows`},
		"rewritten lines":    {`echo ok >>$D/rows`, `sed -i s/x/y/ $D/rows; grep ok $D/rows`},
		"a lock's content":   {`echo ok >$D/db.lock`, `grep ok $D/db.lock`},
		"a new log":          {`echo ok >>$D/new.log`, `test -e $D/new.log`},
		"a replaced log":     {`echo ok >$D/old.log; echo ok >$D/old.log`, `grep ok $D/old.log`},
	} {
		t.Run(name, func(t *testing.T) {
			y := newPoolFixture(t, `F=$D/app-$(echo | sha1sum | cut -c1-12); if [ $N = ahead ]; then `+c.leave+`; else `+c.find+`; fi`)
			dir := y.withSharedDirs()
			y.top("cd " + dir + "; echo mine | tee rows >old.log; touch db.lock")
			y.ends(mergegate.Pass, y.speculate("ahead"))
			y.ends(mergegate.Fail, y.begin("head", mergegate.Awaited))
			Equal(t, "the files", y.top("cd "+dir+"; grep -r '' . | sort | xargs; ls | xargs"), "./old.log:mine ./rows:mine\ndb.lock old.log rows")
			// Its pass went with its data.
			y.ends(mergegate.Pass, y.begin("ahead", mergegate.Awaited))
			y.ends(mergegate.Pass, y.begin("behind", mergegate.Awaited))
		})
	}
}

func TestWhatASpeculativeRunLeftStaysOnceItsPassIsUsed(t *testing.T) {
	y := newPoolFixture(t, `F=$D/app-$(echo | sha1sum | cut -c1-12); if [ $N = ahead ]; then echo ok >$F; echo ok >>$D/a.log; else cat $F $D/a.log; fi`)
	dir := y.withSharedDirs()
	y.ends(mergegate.Pass, y.speculate("ahead"))
	y.ends(mergegate.Pass, y.begin("ahead", mergegate.Awaited))
	y.ends(mergegate.Pass, y.begin("behind", mergegate.Awaited))
	Equal(t, "the log and the records", y.top("cat "+dir+"/a.log; ls gate/leftovers"), "ok")
}

func TestOnlyTheLinesOfSpeculativeRunsAreTakenBack(t *testing.T) {
	y := newPoolFixture(t, `if [ $N = head ]; then ! grep run $DATA/rows; else exec >>$DATA/rows; echo run $N; await go; echo run $N; await never; fi`)
	y.withSharedDirs()
	y.top("echo 1 >data/rows")
	lines := func(count string) {
		y.until(count+" lines", func() bool { return y.top("wc -l <data/rows") == count })
	}
	second, third := y.speculate("second"), y.speculate("third")
	lines("3")
	y.top("echo run third | tr r R >>data/rows; touch go")
	lines("6")
	y.top("echo 3 >>data/rows")
	y.ends(mergegate.Pass, y.begin("head", mergegate.Awaited))
	y.waitsForTurn(second)
	y.waitsForTurn(third)
	Equal(t, "rows", y.top("xargs <data/rows"), "1 Run thiRd 3")
	y.waitsForTurn(y.speculate("fourth"))
}

func TestThereIsNoVerdictOnLinesThatCannotBeTakenBack(t *testing.T) {
	y := newPoolFixture(t, `if [ $N = ahead ]; then echo ok >>$DATA/a.log; else grep ok $DATA/a.log; fi`)
	y.withSharedDirs()
	y.ends(mergegate.Pass, y.speculate("ahead"))
	y.restart()
	open := Must(os.OpenFile(y.Top+"/data/a.log", os.O_WRONLY|os.O_APPEND, 0))(t)
	defer open.Close()
	head := y.begin("head", mergegate.Awaited)
	if <-head.done; head.err == nil || !strings.Contains(head.err.Error(), "a.log, which has data") || head.verdict.Pass {
		t.Errorf("want no verdict, got %v", head.err)
	}
	open.Close()
	y.ends(mergegate.Fail, y.begin("head", mergegate.Awaited))
}

func TestASpeculativeRunThatIsCutOffLeavesNoNameButWhatOthersChanged(t *testing.T) {
	y := newPoolFixture(t, `cd $D; mkdir dir.$$ own.$$; touch dir.$$/a own.$$/a; echo a >file.$$; echo b >other.$$`, `echo >>$TOP/in.log; await never`)
	dir := y.withSharedDirs()
	j := y.speculate("ahead")
	y.awaitFile("in.log")
	y.top("cd " + dir + "; touch $(echo dir.*)/mine; echo mine >>$(echo file.*)")
	j.outdate()
	<-j.done
	Equal(t, "the files", y.top("cd "+dir+"; find * | tr -d 0-9 | xargs"), "dir. dir./mine file.")
}

func TestACheckThatIsCutOffLeavesItsDataButNoLock(t *testing.T) {
	y := newPoolFixture(t, `cd $DATA; mkdir dir held full; echo $$ >held/owner; echo key >full/key; touch marker app.lock; ln -s $$ link
		(set -C; echo $$ >pid; echo 12 >count; echo key >key; : >overwritten; : >replaced)`,
		`echo $N >$DATA/rows; [ $N = first ] && rm -r $DATA/* && exit; echo >>$TOP/in; await never`)
	y.withSharedDirs()
	j := y.begin("second", mergegate.Awaited)
	y.awaitFile("in")
	y.top("cd data; echo mine >>overwritten; rm replaced; touch replaced")
	j.cancel()
	<-j.done
	Equal(t, "after a first run", y.top("ls data | xargs"), "count full key marker overwritten replaced rows")

	y.top("rm -r in data/*")
	y.ends(mergegate.Pass, y.begin("first", mergegate.Awaited))
	j = y.begin("third", mergegate.Awaited)
	y.awaitFile("in")
	j.cancel()
	<-j.done
	Equal(t, "once it is known to remove them", y.top("ls data | xargs"), "")
}

func TestALockThatAnotherTookMeanwhileStays(t *testing.T) {
	y := newPoolFixture(t, `mkdir $DATA/lock; mkdir $DATA/taken; echo >>$TOP/in; await never`)
	y.withSharedDirs()
	y.top("mkdir data/taken")
	j := y.begin("first", mergegate.Awaited)
	y.awaitFile("in")
	y.top("rmdir data/lock; mkdir data/lock")
	j.cancel()
	<-j.done
	Equal(t, "the locks", y.top("ls data | xargs"), "lock taken")
}

func TestACheckThatTimesOutLeavesNoLock(t *testing.T) {
	y := newPoolFixture(t, `mkdir $DATA/lock || exit 1; [ $N != slow ] || await never; rmdir $DATA/lock`)
	y.withSharedDirs()
	y.sub.Checks[0].Timeout = plan.Duration(time.Second)
	y.ends(mergegate.Fail, y.begin("slow", mergegate.Awaited))
	Equal(t, "the locks", y.top("ls data"), "")
}

func TestASpeculativeRunTakesTheRealLockOrWaitsForItsTurn(t *testing.T) {
	y := newPoolFixture(t)
	y.withSharedDirs()
	y.top("cd data; touch db.mutex db.lock blocks.txt; echo 1 >rows")
	for _, command := range []string{`exec 9>>db.mutex; flock 9`, `exec 9>db.lock; flock 9`, `flock 9 9>>rows`, `echo ok >blocks.txt`} {
		y.checks("cd $DATA; " + command)
		y.waitsForTurn(y.speculate("ahead"))
	}
	y.checks(`cd $DATA; touch db.lock; flock db.lock sh -c '! flock -n db.lock true'`)
	y.ends(mergegate.Pass, y.speculate("ahead"))

	y.checks(`exec 9>>$DATA/db.mutex; echo >>$TOP/in.log; await go; flock 9`)
	j := y.speculate("promoted")
	y.awaitFile("in.log")
	j.priority.Set(mergegate.Awaited)
	y.top("touch go")
	y.waitsForTurn(j)
}

func TestACheckThatIsCutOffLeavesItsBackups(t *testing.T) {
	y := newPoolFixture(t, `cd $DATA; mv moved moved.old; cp -r copied copied.old; echo test >copied/a; mkdir aside; mv dropped aside
		[ $N = first ] || { echo >>$TOP/in; await never; }
		mv moved.old moved; cp copied.old/a copied; rm -r copied.old aside; echo mine >dropped`)
	y.withSharedDirs()
	y.top("cd data; mkdir moved copied; echo mine | tee moved/a copied/a >dropped")
	y.ends(mergegate.Pass, y.begin("first", mergegate.Awaited))
	j := y.begin("second", mergegate.Awaited)
	y.awaitFile("in")
	j.cancel()
	<-j.done
	Equal(t, "the user's files", y.top("cd data; grep -rl mine . | sort | xargs"), "./aside/dropped ./copied.old/a ./moved.old/a")
}

func TestALockFileThatAnotherWaitsForStays(t *testing.T) {
	y := newPoolFixture(t, `exec 9>$DATA/db.lock; flock 9; echo >>$TOP/in; await never`)
	y.withSharedDirs()
	j := y.begin("first", mergegate.Awaited)
	y.awaitFile("in")
	defer Must(os.Open(y.Top + "/data/db.lock"))(t).Close()
	j.cancel()
	<-j.done
	Equal(t, "the locks", y.top("ls data"), "db.lock")
}

// The first call fails, as when another process is a moment quicker.
func TestALockThatACheckStillTriesToTakeStays(t *testing.T) {
	y := newPoolFixture(t, `mkdir $DATA/app/lock; echo >>$TOP/tried; await go; mkdir $DATA/app/lock; echo >>$TOP/in; await never`)
	y.withSharedDirs()
	j := y.begin("first", mergegate.Awaited)
	y.awaitFile("tried")
	y.top("mkdir -p data/app/lock; touch go")
	y.awaitFile("in")
	j.cancel()
	<-j.done
	Equal(t, "the locks", y.top("ls data/app"), "lock")
}

func TestNoRecordIsKeptOfLinesThatAreNotThere(t *testing.T) {
	y := newPoolFixture(t, `[ $N = head ] || { : >>$DATA/quiet.log; echo ok >>$DATA/rotated.log; }`)
	y.withSharedDirs()
	y.top("touch data/quiet.log")
	y.ends(mergegate.Pass, y.speculate("ahead"))
	y.top("rm data/rotated.log")
	y.ends(mergegate.Pass, y.begin("head", mergegate.Awaited))
	Equal(t, "the records", y.top("ls gate/leftovers"), "")
}

func TestASpeculativeRunMakesNoLockFile(t *testing.T) {
	y := newPoolFixture(t, `: >>$DATA/db.lock`)
	y.withSharedDirs()
	y.ends(mergegate.Pass, y.begin("first", mergegate.Awaited))
	y.top("rm data/db.lock")
	y.waitsForTurn(y.speculate("ahead"))
}

func TestACheckThatMeetsProvisionalDataStillPutsBackWhatItChanged(t *testing.T) {
	y := newPoolFixture(t, `cd $DATA; [ $N = head ] || { echo ok >>rows.log; exit; }
		t=$(mktemp); cat conf >$t; echo test >conf; sed -i s/x/y/ rows.log; cat $t >conf; rm $t; grep ok rows.log`)
	y.withSharedDirs()
	y.top("echo mine | tee data/conf >data/rows.log")
	y.ends(mergegate.Pass, y.speculate("ahead"))
	head := y.begin("head", mergegate.Awaited)
	<-head.done
	Equal(t, "it passed", head.verdict.Pass, false)
	Equal(t, "the user's file", y.top("cat data/conf"), "mine")
}
