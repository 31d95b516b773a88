package startup

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A bash or zsh script that sources a hidden file, or starts a shell that would read one, is led to the copy. Any way to do
// that changes the shell a little, so each script is read first, with the files that it sources, and the others are left alone.

const (
	divertScript       = "divert"        // has the shell that reads it divert "source" and "." from then on
	divertedScript     = "diverted"      // stands in for one of those
	divertShellsScript = "divert-shells" // has it divert the shells that its arguments name
	// rewrittenVariable tells a command's own shell that Rewrite has dealt with its script.
	rewrittenVariable = "SLUICE_REWRITTEN"
)

// The questions that our scripts ask, each followed by its arguments.
const (
	askAfter  = "after"  // LANGUAGE PROCESS, as for Plan.after
	askScript = "script" // FILE TEXT, of which one or both are empty
	askShell  = "shell"  // the command line of a shell
)

// Answer returns what a shell with env is to run, for a question that one of our scripts has asked. environ leaves out what is withheld.
func (p Plan) Answer(question []string, input io.Reader, env []string, environ func([]string) []string) string {
	switch {
	case len(question) == 3 && question[0] == askAfter:
		exported, _ := io.ReadAll(input) // without it, a secret is still taken away
		return p.after(question[1], question[2], string(exported), env, environ)
	case len(question) == 3 && question[0] == askScript:
		return p.diversions(question[1], question[2], env)
	case len(question) > 1 && question[0] == askShell:
		command := "command"
		for _, word := range question[1:] {
			command += " " + quote(word)
		}
		return p.Rewrite(command, env)
	}
	return ""
}

// considerScript asks what a starting shell needs, if its script has any of the words that matter. It takes words for the script's text and file.
func (w scripts) considerScript(text, file string) string {
	if len(w.plan.Hidden) == 0 {
		return ""
	}
	return quietly(strings.NewReplacer("@TEXT", text, "@FILE", file, "@ASK", w.ask(quote), "@REWRITTEN", rewrittenVariable).Replace(
		`if [[ -z ${@REWRITTEN-} && "@TEXT" != '. '*/start-* ]]; then
_sluice_text=@TEXT
[[ -n $_sluice_text || ! -f "@FILE" || "@FILE" -ef ${BASH-} ]] || IFS= read -r -d '' _sluice_text <"@FILE" || :
case " ${_sluice_text:-. }" in *source[[:blank:]]*|*[[:space:]\;\&\|\(\\].[[:blank:]]*|*fish\ *|\
*sh\ -[il]*|*sh\ -?[il]*|*\ -[il]\ -c\ *|*[-a-z][il]c\ [\"\'\$]*|*\ -[il]c\ *|*\ --login\ *)
eval "$(@ASK ` + askScript + ` "${_sluice_text:+@FILE}" "@TEXT" </dev/null)"
esac
fi
unset _sluice_text @REWRITTEN`))
}

// diversions returns what the shell of a script must run first. With neither file nor text, the script comes on standard input.
func (p Plan) diversions(file, text string, env []string) (script string) {
	divert := ". " + quote(p.path(divertScript))
	if file == "" && text == "" {
		return divert + " top-level\n"
	}
	dir, _ := os.Getwd()
	v := variablesOf(env)
	v[workingDir] = []string{dir}
	file, _ = filepath.Abs(file)
	s := scanScript(file, text, v)
	if p.sourcesHiddenFile(s) {
		if s.mentions("RETURN") {
			divert += " top-level"
		}
		script = divert + "\n"
	}
	shells := ""
	for _, f := range s.files {
		for line := range strings.Lines(f.text) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") || !strings.Contains(line, " -") && !strings.Contains(line, "fish ") {
				continue
			}
			for _, match := range shellStart().FindAllStringSubmatch(line, -1) {
				shells += " " + cmp.Or(match[1], match[2], anyShell)
			}
		}
	}
	if shells != "" {
		script += ". " + quote(p.path(divertShellsScript)) + shells + "\n"
	}
	return script
}

// shellStart matches the start of a shell that reads start-up files. The group is its name, unless a variable holds that.
var shellStart = sync.OnceValue(func() *regexp.Regexp {
	const before, options = `(?:^|[\s;&|(])`, `(?: -\w+)* (?:-[a-z]*[il]|--login)`
	return regexp.MustCompile(before + `(?:([\w/.]*\b(?:sh|dash|bash))` + options + `|([\w/.]*\bfish) |"?\$[^\s]+ (?:-[il]+c|-l -c) )`)
})

// anyShell lists what a variable that names a shell is likely to hold.
const anyShell = "sh bash /bin/sh /bin/bash /usr/bin/bash"

// scanScript walks through a script, which is the text if there is one, and the files that it sources.
func scanScript(file, text string, v variables) *scan {
	s := &scan{Guard: &Guard{Withholds: func(string, string) bool { return false }}, variables: v}
	if text == "" {
		s.visit(file)
	} else {
		s.add(readContent(text, s.Withholds), file, file)
	}
	return s
}

// sourcesHiddenFile also holds for a script that sources what can't be worked out, and has a hidden file's name in it.
func (p Plan) sourcesHiddenFile(s *scan) bool {
	return slices.ContainsFunc(s.sourced, func(name string) bool { return name != "" && slices.Contains(p.Hidden, resolve(name)) }) ||
		slices.Contains(s.sourced, "") && slices.ContainsFunc(p.Hidden, func(path string) bool {
			name, hasCopy := strings.CutSuffix(filepath.Base(path), compiledSuffix) // there is one for each name of such a file
			return hasCopy && s.mentions(name)
		})
}

func (s *scan) mentions(text string) bool {
	return slices.ContainsFunc(s.files, func(f *file) bool { return strings.Contains(f.text, text) })
}

// divertShells leaves a function in the place of each shell. One of those may have a path for its name.
func (w scripts) divertShells() string {
	return quietly(`if [ -n "${BASH_VERSION-}${ZSH_VERSION-}" ] && [[ ${SHELLOPTS-} != *posix* ]]; then
_sluice_shell() { eval "$(` + w.ask(quote) + " " + askShell + ` "$@")"; }
for _sluice_name; do
if command -v "$_sluice_name" >/dev/null; then eval "function $_sluice_name { _sluice_shell $_sluice_name \"\$@\"; }"; fi
done
unset _sluice_name
fi`)
}

// divert uses no function to read a file, since "declare" would be local there. zsh gets aliases. In bash those would turn on the
// user's too, so a trap reads the copy just before the command would, and leaves a function that makes the command do nothing.
// Functions inherit that trap only by an option under which they inherit a RETURN trap too; the argument top-level leaves it off.
func (w scripts) divert() string {
	hidden := "false"
	for _, f := range w.files {
		if f.hidden {
			hidden += ` || [[ ${1-} -ef ` + quote(f.path) + " ]]"
		}
	}
	diverted := `\. ` + quote(w.plan.path(divertedScript)) + ` $# "$@"`
	// The trap may fire again while it reads the copy, so it sets _sluice_result first.
	trap := `if { [[ ( $BASH_COMMAND == 'source '* || $BASH_COMMAND == '. '* || $BASH_COMMAND == '\. '* ) && -z ${_sluice_result-} ]] &&
_sluice_diverts "$@" && _sluice_result=0; } 2>/dev/null; then
eval ` + quote(diverted) + ` "$_sluice_words" || _sluice_result=$?
eval 'source() { _sluice_skip "$@"; }; .() { _sluice_skip "$@"; }'
fi`
	return quietly(`if [ -n "${BASH_VERSION-}${ZSH_VERSION-}" ]; then eval ` + quote(`_sluice_hidden() { `+hidden+`; }`) + `; fi
if [ -n "${ZSH_VERSION-}" ]; then
alias source=` + quote(diverted) + ` .=` + quote(diverted) + `
elif [ -n "${BASH_VERSION-}" ]; then
_sluice_diverts() {
_sluice_words=${BASH_COMMAND#* }
case $_sluice_words in *[\(\` + "`" + `\<]*) return 1 ;; esac # expanding them twice could have an effect
(set +u; eval "_sluice_hidden $_sluice_words")
}
_sluice_skip() {
unset -f source .
_sluice_hidden "$@" || { unset _sluice_result; builtin source "$@"; return; } # the diverted command ran in a subshell
eval "unset _sluice_result _sluice_words; return $_sluice_result"
}
[ "${1-}" = top-level ] || set -T
trap ` + quote(trap) + ` DEBUG
fi`)
}

// diverted is given the number of the script's own arguments, those arguments, and then the words after "source".
func (w scripts) diverted() string {
	return quietly(`_sluice_file="${@:$(($1+2)):1}"
if [ $# -gt $(($1+2)) ]; then shift $(($1+2)); else set -- "${@:2:$1}"; fi`) +
		`if _sluice_hidden "$_sluice_file"; then \. ` + quote(w.plan.path(sourceScript)) + `; else \source "$_sluice_file"; fi` + "\n"
}
