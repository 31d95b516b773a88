package ownership

// Judge gives verdicts by one task's rules. It is safe for concurrent use.
type Judge struct {
	own                      area
	readOnly                 bool
	granted, protect, shared set
	others                   []neighbour
}

type area struct{ owns, except set }

type neighbour struct {
	task string
	area
}

func (m Map) compile() area { return area{compile(m.Owns), compile(m.Except)} }

func (a area) holds(path string) bool { return a.owns.match(path) && !a.except.match(path) }

// Compile prepares the rules for judging many paths.
func (r Rules) Compile() *Judge {
	j := &Judge{
		own: r.Map.compile(), readOnly: r.ReadOnly,
		granted: compile(r.Granted), protect: compile(r.Protect), shared: compile(r.Shared),
	}
	for _, other := range r.Others {
		j.others = append(j.others, neighbour{other.Task, other.Map.compile()})
	}
	return j
}

// Judge rules on a path, given from the repository's root with forward slashes.
func (j *Judge) Judge(path string) Ruling {
	switch {
	case j.granted.match(path):
		return Ruling{Verdict: Granted}
	case j.protect.match(path):
		return Ruling{Verdict: Protected, Bad: true}
	case !j.readOnly && j.shared.match(path):
		return Ruling{Verdict: Shared}
	case !j.readOnly && j.own.holds(path):
		return Ruling{Verdict: Owned}
	}
	for _, other := range j.others {
		if other.holds(path) {
			return Ruling{Verdict: Foreign, Owner: other.task, Bad: true}
		}
	}
	open := len(j.own.owns.globs) == 0 && !j.readOnly && !j.own.except.match(path)
	return Ruling{Verdict: Undeclared, Bad: !open}
}

// Reason words the ruling to follow its path: "server/x.go belongs to api".
func (r Ruling) Reason() string {
	switch r.Verdict {
	case Foreign:
		return "belongs to " + r.Owner
	case Undeclared:
		return "is outside its owned paths"
	default:
		return "is " + string(r.Verdict)
	}
}
