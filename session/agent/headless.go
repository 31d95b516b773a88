package agent

// HeadlessCall is one read-only, stateless question to a CLI.
type HeadlessCall struct {
	Dir     string // what it may read; the caller runs it there
	Model   string
	Scratch string // a private folder that the caller removes afterwards
	Env     []string
	Prompt  string
}

// Invocation is a process to run.
type Invocation struct {
	Argv, Env []string
	Stdin     string
}

// Answer is what a headless call came to.
type Answer struct {
	Text    string
	Spent   []Response
	Failure *Failure // an API error, even if the CLI exited 0
}
