package startup

import (
	"strings"
	"testing"

	"sluice/sandbox"
)

func TestACopyLosesItsSecretsAndNothingElse(t *testing.T) {
	// What stands between « and » must go.
	for _, marked := range []string{
		`export A=1 GH_TOKEN=«abc» B="x y" NPM_TOKEN=«"a b"'c'»; echo done #« was xyz»`,
		"export A=1 \\\n  GH_TOKEN=«$(gh auth token || echo \")\")»\n",
		"export SIGNING_KEY=«\"-----BEGIN\nit's\n-----END\"»\nexport A=1\n",
		"DB_PASSWORD=«hunter2»\nexport DB_PASSWORD\n", "api_token=«abc»; export api_token",
		`[ -z "$CI" ] && export "GH_TOKEN=«a b»"`, `if true; then declare -rx A_SECRET=«$'a\'b'»; fi`,
		`f() { typeset -gx A_TOKEN=«a»; }`, `case $1 in a) export A_TOKEN=«a»;; esac`, `: "${A_TOKEN:=«abc»}"`,
		`alias deploy='A_TOKEN=«"abc"» ./deploy' b="B_TOKEN=«abc»"`, `export DATABASE_URL=«postgres://me:pw@db/x»`,
		"#« export OLD_TOKEN=ghp_0123456789abcdef»\nls", "cat <<E\nit's\nE\nexport A_TOKEN=«a»\n", "export SSH_AUTH_SOCK=«~/.agent»",
		"export KEYSTORE_PASSWORD=«abc» A_KEY=«1234» A_TOKEN_FILE=«/a?token=b»",
		"if (( #list )); then export A=1; fi\n(( #list )) && unalias a\nexport A_TOKEN=«a»",
		"set -gx A_TOKEN «a (b c)»; and echo", "set --export A_TOKEN «a»", `setenv A_TOKEN «"a"»`, "SETUVAR A:b\n«SETUVAR --export A_TOKEN:a»\n",

		"export SSH_KEY_PATH=~/.ssh/a PASSWORD_STORE_DIR=\"$HOME/a\" MCFLY_KEY_SCHEME=vim", "SSH_ASKPASS=/usr/libexec/ask\nexport SSH_ASKPASS",
		`local key=$1 token="plain words"`, "ESCAPE_BINDKEY=jk", "# export API_KEY=your-key", `export GH_TOKEN= A_TOKEN=""`,
		`(( MAX_TOKEN=5 ))`, `echo "GH_TOKEN=$x"`, `tool --token=$x`, "export GIVEN_KEY=given", `export A="`, "A='\\", "for a (", "x=${",
	} {
		text, want := strings.NewReplacer("«", "", "»", "").Replace(marked), ""
		for part := range strings.SplitSeq("»"+marked, "«") {
			_, kept, _ := strings.Cut(part, "»")
			want += kept
		}
		f := file{content: readContent(text, sandbox.Confinement{Keep: []string{"GIVEN_KEY"}}.Withholds)}
		if hidden := len(f.secrets) > 0; hidden != (want != text) || hidden && f.withoutSecrets("") != want {
			t.Errorf("%s: found %v, and the copy is %q", marked, f.secrets, f.withoutSecrets(""))
		}
	}
}

func TestASnapshotLosesTheSecretsInItsAliasesAndFunctions(t *testing.T) {
	for script, want := range map[string]string{
		`alias -- a='A_TOKEN='\''b c'\'' env'`:                     `alias -- 'a=A_TOKEN= env'`,
		"alias -- a='A_TOKEN=b env\nls'":                           "alias -- a='A_TOKEN= env\nls'",
		`eval $'f () \n{ \n export A_TOKEN=\'b c\'\n}' >/dev/null`: "eval 'f () \n{ \n export A_TOKEN=\n}' >/dev/null",
		"f () {\n\texport A_TOKEN=b A=c\n}\n":                      "f () {\n\texport A_TOKEN= A=c\n}\n",
	} {
		if got := (Plan{Emptied: []string{"A_TOKEN"}}).Snapshot(script, sandbox.Confinement{}.Withholds); got != want {
			t.Errorf("%s became %s", script, got)
		}
	}
}

func FuzzAnyFileCanBeRead(f *testing.F) {
	for _, seed := range []string{"export A_TOKEN=\"a\nb\" # c", "for f ($A/{a,b}/*(N)); do . ${f:-~/a}; done", "emulate sh -c '. ${a'", "set -x A_KEY = `a`"} {
		f.Add(seed)
	}
	f.Fuzz(func(_ *testing.T, text string) {
		read := file{content: readContent(text, sandbox.Confinement{}.Withholds)}
		applyEdits(text, read.removals)
		for _, statement := range read.statements {
			for _, word := range statement.words {
				variables{"A": {"$A/$B", word.of(text)}, "B": {"b"}}.expand(word.of(text), nil)
			}
		}
	})
}
