package startup

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sluice/plain"
)

// role says when a shell reads a file.
type role string

// zsh's roles are the names of its files.
var zshRoles = []role{"zshenv", "zprofile", "zshrc", "zlogin", "zlogout"}

const (
	profile role = "profile"
	bashrc  role = "bashrc"
	bashenv role = "bashenv"
	fish    role = "fish"
	other   role = "other" // its shell is not led to the copy
)

// systemDir stands for /etc in the table of files.
const systemDir = "SLUICE_SYSTEM"

// standardFiles lists them so that a variable is used after the files that may set it.
var standardFiles = []struct {
	role  role
	words string
}{
	{profile, "$SLUICE_SYSTEM/{profile,profile.d/*.sh} ~/.{bash_profile,bash_login,profile}"},
	{bashrc, "$SLUICE_SYSTEM/{bash.bashrc,bashrc,bash/bashrc} ~/.bashrc"},
	{"zshenv", "$SLUICE_SYSTEM/{,zsh/}zshenv ~/.zshenv $ZDOTDIR/.zshenv"},
	{"zprofile", "$SLUICE_SYSTEM/{,zsh/}zprofile ~/.zprofile $ZDOTDIR/.zprofile"},
	{"zshrc", "$SLUICE_SYSTEM/{,zsh/}zshrc ~/.zshrc $ZDOTDIR/.zshrc"},
	{"zlogin", "$SLUICE_SYSTEM/{,zsh/}zlogin ~/.zlogin $ZDOTDIR/.zlogin"},
	{"zlogout", "$SLUICE_SYSTEM/{,zsh/}zlogout ~/.zlogout $ZDOTDIR/.zlogout"},
	{bashenv, "$BASH_ENV"},
	{fish, "$SLUICE_SYSTEM/fish/{config.fish,conf.d/*.fish} $__fish_config_dir/{config.fish,conf.d/*.fish,fish_variables}"},
	{other, "$ENV ~/.{bash_logout,bash_aliases,shrc,kshrc,mkshrc,cshrc,tcshrc,login} $SLUICE_SYSTEM/{csh.cshrc,csh.login,profile.d/*.csh}"},
}

// file is a start-up file, as one scan found it.
type file struct {
	*content
	path    string   // without links
	names   []string // by which it was reached
	sources []source
	// hidden says that it has a copy, because it holds or computes a secret, or sources a file that does.
	hidden bool
	// opaque says that only running it can tell what it exports.
	opaque bool
}

// guarded reports whether a shell may have a secret after reading the file.
func (f *file) guarded() bool { return f.hidden || f.opaque }

// source is a command that reads another file.
type source struct {
	word   span
	target *file
}

// remembered spares the next scan the reading of a file that has not changed.
type remembered struct {
	*content
	info fs.FileInfo
}

// scan is one walk through the start-up files.
type scan struct {
	*Guard
	dir       string // where it writes
	variables variables
	files     []*file
	roles     map[role][]*file
	// secretFiles hold nothing but a secret, and get no copy.
	secretFiles []string
	// sourced lists all that the files source, readable or not. An empty entry is one that can't be worked out.
	sourced []string
	// computedSecrets and computedSettings name the variables that the trials gave.
	computedSecrets, computedSettings []string
}

const (
	mostFiles = 1000
	sizeLimit = 4 << 20
)

func (g *Guard) scan(dir string) *scan {
	s := &scan{Guard: g, dir: dir, variables: variablesOf(g.Env), roles: map[role][]*file{}}
	s.variables[systemDir], s.variables["__fish_config_dir"] = []string{g.System}, []string{g.fishDir()}
	for _, standard := range standardFiles {
		for word := range strings.FieldsSeq(standard.words) {
			names, _ := s.variables.files(word)
			for _, name := range names {
				if f := s.visit(name); f != nil {
					s.roles[standard.role] = append(s.roles[standard.role], f)
				}
			}
		}
	}
	s.markSourcingFiles()
	return s
}

// markSourcingFiles makes a file hidden or opaque if it sources one that is.
func (s *scan) markSourcingFiles() {
	for changed := true; changed; { // files may source each other
		changed = false
		for _, f := range s.files {
			for _, source := range f.sources {
				hidden, opaque := f.hidden || source.target.hidden, f.opaque || source.target.opaque
				changed = changed || hidden != f.hidden || opaque != f.opaque
				f.hidden, f.opaque = hidden, opaque
			}
		}
	}
}

func (s *scan) visit(name string) *file {
	path := resolve(name)
	if at := slices.IndexFunc(s.files, func(f *file) bool { return f.path == path }); at >= 0 {
		if f := s.files[at]; !slices.Contains(f.names, name) {
			f.names = append(f.names, name)
		}
		return s.files[at]
	}
	content := s.content(path)
	if content == nil || len(s.files) >= mostFiles {
		return nil
	}
	return s.add(content, path, name)
}

func (s *scan) add(content *content, path, name string) *file {
	f := &file{content: content, path: path, names: []string{name}, hidden: len(content.secrets) > 0, opaque: content.computes}
	s.files = append(s.files, f)
	for _, statement := range content.statements {
		s.follow(f, statement)
	}
	for _, word := range content.secretFiles {
		names, _ := s.variables.files(word.of(f.text))
		// Others, such as /etc/machine-id, are not the user's secrets.
		s.secretFiles = append(s.secretFiles, slices.DeleteFunc(names, func(name string) bool {
			return !slices.ContainsFunc(s.variables["HOME"], func(home string) bool { return strings.HasPrefix(name, home+"/") })
		})...)
	}
	return f
}

func (s *scan) follow(f *file, statement statement) {
	var words []string
	for _, word := range statement.words {
		if text := word.of(f.text); namesOwnDirectory(text) {
			words = append(words, ownDirectory().ReplaceAllLiteralString(text, "{"+filepath.Dir(f.path)+","+filepath.Dir(f.names[0])+"}"))
		} else {
			words = append(words, text)
		}
	}
	switch known := s.variables[statement.variable]; {
	case statement.loop:
		s.variables[statement.variable] = words
	case statement.variable != "":
		s.variables[statement.variable] = append(known[:min(len(known), mostValues-1)], words...)
	default:
		names, known := s.variables.files(words[0])
		if !known {
			f.opaque, s.sourced = true, append(s.sourced, "")
		}
		for _, name := range names {
			s.sourced = append(s.sourced, name)
			if target := s.visit(name); target != nil {
				f.sources = append(f.sources, source{statement.words[0], target})
			}
		}
	}
}

// content is nil for what is not a readable file.
func (g *Guard) content(path string) *content {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	if old, ok := g.read[path]; ok && os.SameFile(old.info, info) && old.info.Size() == info.Size() && old.info.ModTime().Equal(info.ModTime()) {
		return old.content
	}
	data, err := plain.ReadFile(path, sizeLimit, 0)
	if err != nil {
		return nil
	}
	if g.read == nil {
		g.read = map[string]remembered{}
	}
	g.read[path] = remembered{readContent(string(data), g.Withholds), info}
	return g.read[path].content
}

// guards reports whether a shell may have a secret after reading the files of any of these roles.
func (s *scan) guards(roles ...role) bool {
	return slices.ContainsFunc(roles, func(r role) bool {
		return slices.ContainsFunc(s.roles[r], (*file).guarded)
	})
}

// hiddenSystemFiles lists the hidden ones among some files of the system's directory.
func (s *scan) hiddenSystemFiles(names ...string) (hidden []*file) {
	for _, name := range names {
		if f := s.hiddenFile(filepath.Join(s.System, name)); f != nil {
			hidden = append(hidden, f)
		}
	}
	return hidden
}

func (s *scan) hiddenFile(name string) *file {
	if at := slices.IndexFunc(s.files, func(f *file) bool { return f.hidden && slices.Contains(f.names, name) }); at >= 0 {
		return s.files[at]
	}
	return nil
}
