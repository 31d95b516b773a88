package startup

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The scripts through which shells read the user's files. zsh's have the names that it looks for in ZDOTDIR.
const (
	locateScript      = "locate" // is sourced or run, and prints the path of a file's copy, or else its own
	sourceScript      = "source" // reads the file in fileVariable
	bashEnvScript     = "bash-env"
	bashLoginScript   = "start-bash-login"
	bashRCScript      = "start-bash-interactive"
	shLoginScript     = "start-sh-login"
	bashStartScript   = "bash-env-files" // is the part of bashEnvScript that few shells need
	fileVariable      = "_sluice_file"
	usersValue        = "SLUICE_USERS_" // starts the name of a variable that keeps what ZDOTDIR or BASH_ENV held
	readBashProfile   = "for _sluice_file in ~/.bash_profile ~/.bash_login ~/.profile; do [ ! -e \"$_sluice_file\" ] || break; done\n"
	readUsersBashEnv  = `{ eval "_sluice_file=\"${BASH_ENV-}\""; case $_sluice_file in '~/'*) _sluice_file=${HOME-}${_sluice_file#?} ;; esac; } 2>/dev/null` + "\n"
	forgetOwnVariable = "unset " + fileVariable + "\n"
)

// unsetLine survives a read-only variable, for which a plain unset ends dash. zsh's "command" finds no builtin.
const unsetLine = `if [ -n "${ZSH_VERSION-}" ]; then unset @NAME; else command unset @NAME || command export -n @NAME || :; fi` + "\n"

// quietly keeps lines out of the trace of a shell that runs with -x, which would print the variables' values.
func quietly(lines string) string { return "{ " + lines + "\n} 2>/dev/null\n" }

// scripts writes the parts of scripts for POSIX shells.
type scripts struct {
	*scan
	plan Plan
}

func (s *scan) writeLocator() error {
	return s.write(locateScript, "#!/bin/sh\n_sluice_file=$1\n"+s.located()+`printf '%s\n' "$_sluice_file"`+"\n")
}

func (s *scan) writeScripts() (err error) {
	w := scripts{s, s.plan()}
	texts := map[string]string{
		bashEnvScript: w.bashEnv(), bashStartScript: w.bashStart(),
		divertShellsScript: w.divertShells(), divertScript: w.divert(), divertedScript: w.diverted(),
		sourceScript: w.frame("ZDOTDIR", w.withdrawingNew("0", w.located()+`. "$_sluice_file"`+"\n_sluice_status=$?\n")) +
			`eval "unset _sluice_status; return $_sluice_status"` + "\n",
		shLoginScript:   w.frame("ZDOTDIR", w.withdrawingNew("$$", w.readSystem("profile")+w.read("~/.profile"))),
		bashLoginScript: w.frame("ZDOTDIR", w.withdrawingNew("$$", w.readSystem("profile")+readBashProfile+w.read("$_sluice_file"))),
		bashRCScript:    w.frame("ZDOTDIR", w.withdrawingNew("$$", w.readSystem("bash.bashrc")+w.readSystem("bash/bashrc")+w.read("~/.bashrc"))),
	}
	for _, r := range zshRoles {
		// zsh has just read the system's file of this name, unless that is hidden.
		body := w.readCopies(string(r), "zsh/"+string(r)) + w.read("${ZDOTDIR:-${HOME-}}/."+string(r))
		if s.guards(r) {
			body = w.withdrawing("$$", body)
		}
		texts["."+string(r)] = w.frame("ZDOTDIR", body)
	}
	texts[".zshenv"] += w.considerScript("${ZSH_EXECUTION_STRING-}", "${ZSH_SCRIPT-}")
	for name, text := range texts {
		err = errors.Join(err, s.write(name, text))
	}
	return err
}

// bashEnv is read by every bash that runs a script. It leaves $_ as it was, by which a script can tell that it is not sourced.
func (w scripts) bashEnv() string {
	return quietly("_sluice_last=$_") +
		"if { [[ ${BASH_EXECUTION_STRING-} != '. '*/" + bashLoginScript + "* ]] && shopt -q login_shell || [[ ${" + usersValue + "BASH_ENV-} ]]; } 2>/dev/null; then\n" +
		". " + quote(w.plan.path(bashStartScript)) + "\nfi\n" + w.considerScript("${BASH_EXECUTION_STRING-}", "$0") +
		quietly(`eval 'unset _sluice_last #' "${_sluice_last%%$'\n'*}"`)
}

// bashStart reads the user's own BASH_ENV. A bash for a login has already read its profiles, unless they are hidden.
func (w scripts) bashStart() string {
	own := readUsersBashEnv + w.read("$_sluice_file")
	login := w.readCopies("profile")
	if login != "" { // the system's profile sets PATH anew
		login += readBashProfile + w.read("$_sluice_file")
	} else if len(w.plan.Hidden) > 0 {
		login = readBashProfile + `if ! { true <"$_sluice_file"; } 2>/dev/null; then` + "\n" + w.read("$_sluice_file") + "fi\n"
	}
	script := w.frame("BASH_ENV", own)
	if w.plan.guards(bashenv) {
		script = w.frame("BASH_ENV", w.withdrawing("$$", own))
	}
	return "if { shopt -q login_shell && [[ ${BASH_EXECUTION_STRING-} != '. '*/" + bashLoginScript + "* ]]; } 2>/dev/null; then\n" +
		w.frame("BASH_ENV", w.withdrawing("$$", login+own)) +
		"elif { [ -n \"${" + usersValue + "BASH_ENV-}\" ]; } 2>/dev/null; then\n" + script + "fi\n"
}

// frame gives a variable the user's value while body runs, and then leads the next shells to our scripts again.
func (w scripts) frame(variable, body string) string {
	before, after := ":", forgetOwnVariable
	for _, lead := range w.plan.leads() {
		names := strings.NewReplacer("@NAME", lead.name, "@USERS", usersValue+lead.name, "@OURS", quote(lead.value))
		if lead.name == variable {
			before += names.Replace("\n" + `if [ "${@NAME-}" = @OURS ]; then export @NAME="${@USERS-}"; [ -n "$@NAME" ] || unset @NAME; fi`)
		}
		after += names.Replace(`[ "${@NAME-}" = @OURS ] || export @USERS="${@NAME-}" @NAME=@OURS` + "\n")
	}
	return quietly(before) + body + quietly(after)
}

// withdrawing takes away the secrets that body exports. process is that of a shell that is starting, or 0.
func (w scripts) withdrawing(process, body string) string {
	return quietly("_sluice_before=$(export -p)") + body + quietly(w.withdraw(process)+"; unset _sluice_before")
}

// withdrawingNew is withdrawing for a shell that has read no file before ours. Starting Sluice costs more than all the rest,
// so the shell unsets the known secrets itself, and asks only if body has changed an unknown variable or may have exported a login.
func (w scripts) withdrawingNew(process, body string) string {
	settings := slices.Concat([]string{"PATH"}, w.computedSettings)
	for _, f := range w.files {
		settings = append(settings, f.settings...)
	}
	settings = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(settings))), func(name string) bool {
		return slices.Contains(w.plan.Emptied, name)
	})
	var unsetSecrets string
	for _, name := range w.plan.Emptied {
		unsetSecrets += strings.ReplaceAll(`case $_sluice_before in *" @NAME="*) ;; *) `+unsetLine+"esac\n", "@NAME", name)
	}
	// It is empty if a variable is read-only.
	list := `"$(case "${` + strings.Join(settings, "-} ${") + `-}" in (` + strings.Join(w.Logins, "|") + `) ;; (*) unset ` +
		strings.Join(settings, " ") + ` ;; esac; export -p)"`
	return quietly("_sluice_before="+list+" || :") + body + quietly(unsetSecrets+
		`[ -n "$_sluice_before" ] && [ "$_sluice_before" = `+list+" ] || "+w.withdraw(process)+"; unset _sluice_before")
}

func (w scripts) withdraw(process string) string {
	return `eval "$(printf '%s\n' "$_sluice_before" | ` + w.ask(quote) + " " + askAfter + " sh " + process + `)"`
}

func (s *scan) ask(quote func(string) string) string {
	var words []string
	for _, word := range s.Ask {
		words = append(words, quote(word))
	}
	return strings.Join(words, " ")
}

// located changes fileVariable from a hidden file to its copy, without starting a process.
func (s *scan) located() string {
	script := ":"
	for _, f := range s.files {
		if f.hidden {
			script += fmt.Sprintf("\nif [ \"$_sluice_file\" -ef %s ]; then _sluice_file=%s; fi", quote(f.path), quote(s.copyOf(f)))
		}
	}
	return quietly(script)
}

// read sources the file that a word names, or its copy, if there is one.
func (w scripts) read(word string) string {
	return quietly("_sluice_file="+word) + `if [ -r "$_sluice_file" ]; then` + "\n" + w.located() + `. "$_sluice_file"; fi` + "\n"
}

func (w scripts) readSystem(name string) string { return w.read(quote(w.System + "/" + name)) }

// readCopies reads those of the system's files that are hidden.
func (w scripts) readCopies(names ...string) (script string) {
	for _, f := range w.hiddenSystemFiles(names...) {
		script += ". " + quote(w.copyOf(f)) + "\n"
	}
	return script
}
